/* Which follow-ups come after a round. */
#pragma once

#include "model/group_state.h"
#include "model/spec.h"

/* For a round that has settled. */
bool follow_up_is_due(const struct spec *spec, const struct group_state *state,
                      const struct counts *counts, enum follow_up_kind kind);

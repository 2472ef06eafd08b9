/* Whether a settled group holds its sequence, so that the later groups wait for a person. */
#pragma once

#include "model/group_state.h"
#include "model/spec.h"

/* For a round that settles with this state and these counts. */
bool sequence_is_held(const struct spec *spec, const struct group_state *state,
                      const struct counts *counts, bool undo_failed);
/* For a settled group whose counts `resolve` has changed. */
bool sequence_stays_held(const struct spec *spec, const struct group_state *state,
                         const struct counts *counts);

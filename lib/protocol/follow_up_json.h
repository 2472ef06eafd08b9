/* The group that a follow-up runs as. */
#pragma once

#include "model/group_state.h"
#include "model/request.h"

/* A round that has settled. */
struct settled_round {
    const char *user;
    const struct spec *spec;
    const struct group_state *state;
    const struct counts *counts;
};

/* A submit of that group, bound as when the round's own was accepted. Its key is new each time. */
struct request *follow_up_request(const struct settled_round *round, enum follow_up_kind kind);

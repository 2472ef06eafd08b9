/* Binding a target's name to the database that the configuration now leads to: when an operator
 * asks, or by the daemon itself after a failover. Both ask that database who it is, on a connection
 * that takes any, and leave the decision to the home. */
#pragma once

#include "runner/target.h"

struct move_request {
    const char *user; /* must last until `done` */
    bool force;
    /* Called once, with an error or NULL, and never from inside move_target. */
    void (*done)(void *context, bool moved, const struct error *error);
    void *context;
};

void move_target(struct target *target, const struct move_request *request);
/* Looks at where a target that differs leads by now, and follows a failover. */
void move_consider(struct target *target);
/* Fails the moves that are under way. */
void moves_close(struct runner *runner);

/* What callers ask of groups and queues, and looking whether it has been done. `me` is the node
 * that writes: any other owner is told to come and read. */
#pragma once

#include "model/request.h"
#include "store/group_row.h"

void store_abort(struct pg_request *request, struct id group, const char *reason, int64_t me);
void store_pause(struct pg_request *request, struct id group, const struct request *order,
                 int64_t me);
/* One row if it was stored, which `if_settled` may rule out. A new deadline counts from now. */
void store_amendment(struct pg_request *request, struct id group, const char *amendment,
                     bool if_settled, int64_t me);
void store_heed_signals(struct pg_request *request, struct id group, int64_t me);
void store_untether(struct pg_request *request, struct id group, uint32_t round, int64_t instance,
                    bool vanished);
/* The group rows of the node's groups that have new controls, which then count as read. */
void store_take_controls(struct pg_request *request, int64_t me);

/* `order` is an abort by signal. */
void store_signal(struct pg_request *request, const struct request *order);
/* One row: how many groups listen. */
void store_abort_listeners(struct pg_request *request, const struct request *order);
/* One row: whether each that was aborted has closed its gate. */
void store_listeners_stopped(struct pg_request *request, const struct request *order);

void store_queue_order(struct pg_request *request, const struct request *order);

/* As much of a group row as tells whether a wait is over. */
struct glance {
    bool found;
    uint32_t round;
    bool decided;
    bool stopped;
    bool settled;
    bool ordered;
};

/* The result has a row for each group, in order. Frees the list. */
void store_glances(struct pg_request *request, struct buffer *groups);
struct glance glance_read(const PGresult *result, int index);

/* What callers ask of groups and queues: the queries of controls.sql that take a caller's request.
 */
#pragma once

#include "model/request.h"
#include "pg/pool.h"
#include "store/controls.sql.h"

/* `control` is a pause or a resume. */
void store_pause(struct pg_request *request, struct id group, const struct request *control,
                 int64_t node);
void store_pause_queue(struct pg_request *request, const struct request *control);

/* `control` is an abort by signal. */
void store_signal(struct pg_request *request, const struct request *control);
void store_abort_listeners(struct pg_request *request, const struct request *control);
void store_listeners_stopped(struct pg_request *request, const struct request *control);

/* The record of who has aborted, paused, resumed, retried, undone, resolved or run what. */
#pragma once

#include "base/id.h"
#include "model/request.h"
#include "pg/pool.h"
#include "store/actions.sql.h"

/* Each goes after the change, in its transaction, and records nothing if that changed nothing. */
void store_group_action(struct pg_request *request, const struct request *asked, struct id group);
void store_queue_action(struct pg_request *request, const struct request *asked);
void store_schedule_action(struct pg_request *request, const struct request *asked);

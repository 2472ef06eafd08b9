/* The queues that have rules: which node runs each, and what operators have set. */
#pragma once

#include "model/ownership.h"
#include "pg/pool.h"
#include "store/queues.sql.h"

/* For queue_rules. */
struct queue_row queue_row_read(const PGresult *result, int index);
/* For running_on_peers. */
struct peer_load peer_load_read(const PGresult *result, int index);

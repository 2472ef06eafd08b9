/* How a target writes money. */
#pragma once

#include "model/spec.h"
#include "pg/pool.h"
#include "store/money.sql.h"

/* Adds money_mark: the decimal mark that the entry's jobs read money with. */
void store_money_mark(struct pg_request *request, const struct entry *entry);

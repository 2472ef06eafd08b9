/* The users' statements that are prepared on one connection. A zeroed cache is empty and ready.
 *
 * A prepared statement keeps the parameter types that it was first given, whatever happens to the
 * tables, so an entry is trusted only briefly. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pg/connection.h"

enum {
    CACHE_ENTRIES = 8,
    CACHE_SQL_MAX = 16 * 1024,
};

struct cache_entry {
    char *sql;
    Oid extra_type;
    char name[24]; /* empty: seen once, and not prepared */
    int64_t prepared_at_us;
    uint64_t epoch;
};

struct cache {
    struct cache_entry entries[CACHE_ENTRIES];
    uint32_t next_victim;
    uint64_t serial;
};

struct cache_query {
    const char *sql;
    Oid extra_type; /* unless 0, it takes one of these after its own `param_count` parameters */
    int param_count;
    bool repeats; /* it is worth preparing at first sight */
    int64_t now_us;
    uint64_t epoch;              /* entries from another are stale */
    struct pg_listener listener; /* for the commands that the cache sends */
};

/* The entry to execute, prepared now if need be, or NULL for an unnamed statement. If the flight
 * fails, the caller must deallocate everything and clear the cache. */
const struct cache_entry *cache_prepare(struct cache *cache, struct pg_connection *connection,
                                        const struct cache_query *query);
void cache_clear(struct cache *cache);

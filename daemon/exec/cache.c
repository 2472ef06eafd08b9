#include "exec/cache.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"

#define LIFETIME_US US_PER_SECOND

static struct cache_entry *find(struct cache *cache, const struct cache_query *query)
{
    for (size_t i = 0; i < CACHE_ENTRIES; i++) {
        struct cache_entry *entry = &cache->entries[i];
        if (entry->sql && entry->extra_type == query->extra_type &&
            strcmp(entry->sql, query->sql) == 0) {
            return entry;
        }
    }
    return NULL;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* A literal such as 'now' gets its value when the statement is prepared. Taking a column for one
 * costs only speed. */
static bool may_read_clock(const char *sql)
{
    static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (const char *at = sql; (at = strcasestr(at, words[i])); at++) {
            char after = at[strlen(words[i])];
            if ((at == sql || !is_in_name(at[-1])) && !is_in_name(after) && after != '(') {
                return true;
            }
        }
    }
    return false;
}

static void prepare(const struct cache_entry *entry, struct pg_connection *connection,
                    const struct cache_query *query)
{
    Oid *types = memory_zeroed((size_t)query->param_count + 1, sizeof *types);
    types[query->param_count] = query->extra_type;
    pg_send_prepare(connection, entry->name, query->sql,
                    query->extra_type ? query->param_count + 1 : 0, types, query->listener);
    free(types);
}

static void deallocate(struct cache_entry *entry, struct pg_connection *connection,
                       struct pg_listener listener)
{
    if (entry->name[0]) {
        char sql[sizeof "DEALLOCATE " + sizeof entry->name];
        snprintf(sql, sizeof sql, "DEALLOCATE %s", entry->name);
        pg_send_unnamed(connection, sql, NULL, listener);
        entry->name[0] = '\0';
    }
}

static bool is_fresh(const struct cache_entry *entry, const struct cache_query *query)
{
    return entry->name[0] && entry->epoch == query->epoch &&
           llabs(query->now_us - entry->prepared_at_us) < LIFETIME_US;
}

const struct cache_entry *cache_prepare(struct cache *cache, struct pg_connection *connection,
                                        const struct cache_query *query)
{
    struct cache_entry *entry = find(cache, query);
    if (entry && is_fresh(entry, query)) {
        return entry;
    }
    bool seen = entry != NULL;
    if (!seen) {
        if (strlen(query->sql) > CACHE_SQL_MAX || may_read_clock(query->sql)) {
            return NULL;
        }
        entry = &cache->entries[cache->next_victim++ % CACHE_ENTRIES];
        free(entry->sql);
        entry->sql = memory_string(query->sql);
        entry->extra_type = query->extra_type;
    }
    deallocate(entry, connection, query->listener);
    if (!seen && !query->repeats) {
        return NULL;
    }
    snprintf(entry->name, sizeof entry->name, "job_%" PRIx64, ++cache->serial);
    entry->prepared_at_us = query->now_us;
    entry->epoch = query->epoch;
    prepare(entry, connection, query);
    return entry;
}

void cache_clear(struct cache *cache)
{
    for (size_t i = 0; i < CACHE_ENTRIES; i++) {
        free(cache->entries[i].sql);
        cache->entries[i] = (struct cache_entry){0};
    }
}

#include "core/queue_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct known_queue *queue_table_find(const struct queue_table *table, const char *name)
{
    struct known_queue *queue;
    HASH_FIND_STR(table->known, name, queue);
    return queue;
}

static struct known_queue *find_or_add(struct queue_table *table, const char *name)
{
    struct known_queue *queue = queue_table_find(table, name);
    if (!queue) {
        queue = memory_zeroed(1, sizeof *queue);
        queue->name = memory_string(name);
        HASH_ADD_KEYPTR(hh, table->known, queue->name, strlen(queue->name), queue);
    }
    return queue;
}

void queue_table_add_configured(struct queue_table *table, const char *name,
                                struct queue_rules rules)
{
    struct known_queue *queue = find_or_add(table, name);
    queue->state = (struct queue_state){.concurrency = rules.concurrency, .rate = rules.rate};
    queue->state.elsewhere = queue_is_limited(queue->state);
    queue->reserve = rules.reserve;
}

void queue_table_add_row(struct queue_table *table, const struct queue_row *row, int64_t node)
{
    struct known_queue *queue = find_or_add(table, row->name);
    struct queue_state *state = &queue->state;
    state->paused = row->paused;
    state->concurrency = row->concurrency ? row->concurrency : state->concurrency;
    state->rate = row->rate > 0 ? row->rate : state->rate;
    bool lacks_owner = row->owner == 0 && queue_is_limited(*state);
    state->elsewhere = lacks_owner || (row->owner != 0 && row->owner != node);
    queue->running_on_peers = row->running_on_peers;
    table->revision += row->revision;
    table->provisional |= lacks_owner || row->running_on_peers > 0;
}

void queue_table_clear(struct queue_table *table)
{
    struct known_queue *queue = table->known;
    HASH_CLEAR(hh, table->known);
    while (queue) {
        struct known_queue *next = queue->hh.next;
        free(queue->name);
        free(queue);
        queue = next;
    }
    *table = (struct queue_table){0};
}

struct queue_state queue_table_state(const struct queue_table *table, const char *name)
{
    const struct known_queue *queue = queue_table_find(table, name);
    return queue ? queue->state : (struct queue_state){0};
}

bool queue_table_is_stale(const struct queue_table *table, int64_t home_revision)
{
    return table->provisional || table->revision != home_revision;
}

/* The jobs that peers had started when the queue got its limit count against it. */
static struct queue_rules rules_of(const struct known_queue *queue)
{
    const struct queue_state *state = &queue->state;
    struct queue_rules rules = {state->paused || state->elsewhere, state->concurrency, state->rate,
                                queue->reserve};
    if (rules.concurrency > queue->running_on_peers) {
        rules.concurrency -= queue->running_on_peers;
    } else if (rules.concurrency > 0) {
        rules.paused = true;
    }
    return rules;
}

void queue_table_enforce(const struct queue_table *table, const struct queue_table *before,
                         struct core *core, int64_t now_us)
{
    for (const struct known_queue *queue = table->known; queue; queue = queue->hh.next) {
        struct queue_rules rules = rules_of(queue);
        core_set_queue(core, queue->name, &rules, now_us);
    }
    for (const struct known_queue *queue = before->known; queue; queue = queue->hh.next) {
        if (!queue_table_find(table, queue->name)) {
            core_set_queue(core, queue->name, NULL, now_us);
        }
    }
}

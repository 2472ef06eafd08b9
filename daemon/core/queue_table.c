#include "core/queue_table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/memory.h"
#include "model/glob.h"

struct known_queue *queue_table_find(const struct queue_table *table, const char *name)
{
    struct known_queue *queue;
    HASH_FIND_STR(table->known, name, queue);
    return queue;
}

static struct queue_state configured_state(const struct queue_rules *rules)
{
    struct queue_state state = {.concurrency = rules->concurrency,
                                .rate = rules->rate,
                                .tenant_concurrency = rules->tenant_concurrency,
                                .tenant_rate = rules->tenant_rate};
    state.elsewhere = queue_is_limited(state);
    return state;
}

static struct queue_state state_by_glob(const struct queue_table *table, const char *name)
{
    const struct queue_glob *glob = table->globs;
    while (glob && fnmatch(glob->pattern, name, 0) != 0 && strcmp(glob->pattern, name) != 0) {
        glob = glob->next;
    }
    return glob ? configured_state(&glob->rules) : (struct queue_state){0};
}

static struct known_queue *find_or_add(struct queue_table *table, const char *name)
{
    struct known_queue *queue = queue_table_find(table, name);
    if (!queue) {
        queue = memory_zeroed(1, sizeof *queue);
        queue->name = memory_string(name);
        queue->state = state_by_glob(table, name);
        queue->by_glob = queue_is_limited(queue->state);
        HASH_ADD_KEYPTR(hh, table->known, queue->name, strlen(queue->name), queue);
    }
    return queue;
}

void queue_table_add_configured(struct queue_table *table, const char *name,
                                struct queue_rules rules)
{
    if (is_glob(name)) {
        struct queue_glob *glob = memory_zeroed(1, sizeof *glob);
        *glob = (struct queue_glob){memory_string(name), rules};
        LL_APPEND(table->globs, glob);
        return;
    }
    struct known_queue *queue = find_or_add(table, name);
    queue->state = configured_state(&rules);
    queue->by_glob = false;
    queue->reserve = rules.reserve;
}

const struct known_queue *queue_table_meet(struct queue_table *table, const char *name)
{
    if (!table->globs || queue_table_find(table, name) ||
        !queue_is_limited(state_by_glob(table, name))) {
        return NULL;
    }
    table->provisional = table->has_news = true;
    return find_or_add(table, name);
}

void queue_table_add_row(struct queue_table *table, const struct queue_row *row, int64_t node)
{
    table->revision += row->revision;
    /* The row without a name only keeps the revisions of those that were deleted. */
    if (row->name[0] == '\0') {
        return;
    }
    struct known_queue *queue = find_or_add(table, row->name);
    struct queue_state *state = &queue->state;
    state->paused = row->paused;
    state->concurrency = row->concurrency ? row->concurrency : state->concurrency;
    state->rate = row->rate > 0 ? row->rate : state->rate;
    bool lacks_owner = row->owner == 0 && queue_is_limited(*state);
    state->elsewhere = lacks_owner || (row->owner != 0 && row->owner != node);
    queue->owner = row->owner;
    queue->leaves = row->leaves;
    table->provisional |= lacks_owner || row->leaves != 0;
    table->has_news |= row->leaves == node;
}

void queue_table_add_on_peers(struct queue_table *table, struct peer_load load)
{
    struct known_queue *queue = find_or_add(table, load.queue);
    queue->running_on_peers += load.running;
    table->provisional = true;
    if (queue->state.tenant_concurrency > 0) {
        queue->on_peers = memory_grow(queue->on_peers, &queue->on_peers_capacity,
                                      queue->on_peers_count + 1, sizeof *queue->on_peers);
        queue->on_peers[queue->on_peers_count++] =
            (struct tenant_load){memory_string(load.tenant), load.running};
    }
}

void queue_table_clear(struct queue_table *table)
{
    for (struct queue_glob *glob = table->globs, *next; glob; glob = next) {
        next = glob->next;
        free(glob->pattern);
        free(glob);
    }
    struct known_queue *queue = table->known;
    HASH_CLEAR(hh, table->known);
    while (queue) {
        struct known_queue *next = queue->hh.next;
        for (size_t i = 0; i < queue->on_peers_count; i++) {
            free((char *)queue->on_peers[i].tenant);
        }
        free(queue->on_peers);
        free(queue->name);
        free(queue);
        queue = next;
    }
    *table = (struct queue_table){0};
}

struct queue_state queue_table_state(const struct queue_table *table, const char *name)
{
    const struct known_queue *queue = queue_table_find(table, name);
    if (queue) {
        return queue->state;
    }
    /* Whichever node first has a group of it claims it. */
    struct queue_state state = state_by_glob(table, name);
    state.elsewhere = false;
    return state;
}

bool queue_table_is_stale(const struct queue_table *table, int64_t home_revision)
{
    return table->provisional || table->revision != home_revision;
}

/* The jobs that peers had started when the queue got its limit count against it. */
void queue_table_enforce_one(const struct known_queue *queue, struct core *core, int64_t now_us)
{
    const struct queue_state *state = &queue->state;
    struct queue_rules rules = {.paused = state->paused || state->elsewhere || queue->leaves != 0,
                                .concurrency = state->concurrency,
                                .rate = state->rate,
                                .reserve = queue->reserve,
                                .tenant_concurrency = state->tenant_concurrency,
                                .tenant_rate = state->tenant_rate,
                                .on_peers = queue->on_peers,
                                .on_peers_count = queue->on_peers_count};
    if (rules.concurrency > queue->running_on_peers) {
        rules.concurrency -= queue->running_on_peers;
    } else if (rules.concurrency > 0) {
        rules.paused = true;
    }
    core_set_queue(core, queue->name, &rules, now_us);
}

void queue_table_enforce(const struct queue_table *table, const struct queue_table *before,
                         struct core *core, int64_t now_us)
{
    for (const struct known_queue *queue = table->known; queue; queue = queue->hh.next) {
        queue_table_enforce_one(queue, core, now_us);
    }
    for (const struct known_queue *queue = before->known; queue; queue = queue->hh.next) {
        if (!queue_table_find(table, queue->name)) {
            core_set_queue(core, queue->name, NULL, now_us);
        }
    }
}

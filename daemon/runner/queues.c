#include "runner/queues.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "home/retried_write.h"
#include "runner/adoption.h"
#include "runner/state.h"
#include "store/node.h"
#include "json/write.h"

struct known_queue {
    char *name;
    struct queue_state state;
    int64_t owner;
    uint32_t reserve;
    uint32_t groups; /* that the node has */
    uint32_t running_on_peers;
    UT_hash_handle hh;
};

struct queue_table {
    struct known_queue *known;
    int64_t revision;
    bool sharing; /* peers still run jobs of a queue that is this node's */
    bool vacant;  /* a limited queue lost its owner between this node's claim and its read */
    struct retried_write refresh;
};

static struct known_queue *find(struct known_queue *known, const char *name)
{
    struct known_queue *queue;
    HASH_FIND_STR(known, name, queue);
    return queue;
}

static struct known_queue *find_or_add(struct queue_table *table, const char *name)
{
    struct known_queue *queue = find(table->known, name);
    if (!queue) {
        queue = memory_zeroed(1, sizeof *queue);
        queue->name = memory_string(name);
        HASH_ADD_KEYPTR(hh, table->known, queue->name, strlen(queue->name), queue);
    }
    return queue;
}

static void free_known(struct known_queue *known)
{
    struct known_queue *queue = known;
    HASH_CLEAR(hh, known);
    while (queue) {
        struct known_queue *next = queue->hh.next;
        free(queue->name);
        free(queue);
        queue = next;
    }
}

static bool is_limited(struct queue_state state)
{
    return state.concurrency > 0 || state.rate > 0;
}

struct queue_state queues_state(const struct runner *runner, const char *name)
{
    const struct known_queue *queue =
        home_node(runner->home) ? find(runner->queues->known, name) : NULL;
    return queue ? queue->state : (struct queue_state){0};
}

void queues_ask(void *context, struct pg_request *request)
{
    const struct runner *runner = context;
    const struct engine_settings *settings = &runner->home->settings;
    CLEANUP(buffer_free) struct buffer limited = {0};
    for (size_t i = 0; i < settings->queue_count; i++) {
        if (settings->queues[i].concurrency > 0 || settings->queues[i].rate > 0) {
            pg_array_add(&limited, pg_text(settings->queues[i].name));
        }
    }
    pg_request_query(request, SQL(claim_queues, .node = pg_bigint(runner->home->node->id),
                                  .limited = pg_array(&limited)));
    pg_request_query(request, SQL(queue_rules, .node = pg_bigint(runner->home->node->id)));
}

static void merge(struct queue_table *table, const struct engine_settings *settings,
                  const PGresult *result)
{
    for (size_t i = 0; i < settings->queue_count; i++) {
        struct known_queue *queue = find_or_add(table, settings->queues[i].name);
        queue->state.concurrency = settings->queues[i].concurrency;
        queue->state.rate = settings->queues[i].rate;
        queue->reserve = settings->queues[i].reserve;
    }
    table->revision = 0;
    table->sharing = false;
    table->vacant = false;
    for (int i = 0; i < PQntuples(result); i++) {
        struct queue_row row = queue_row_read(result, i);
        struct known_queue *queue = find_or_add(table, row.name);
        table->revision += row.revision;
        table->sharing |= row.running_on_peers > 0;
        queue->owner = row.owner;
        queue->running_on_peers = row.running_on_peers;
        queue->state.paused = row.paused;
        queue->state.concurrency = row.concurrency ? row.concurrency : queue->state.concurrency;
        queue->state.rate = row.rate > 0 ? row.rate : queue->state.rate;
        table->vacant |= row.owner == 0 && is_limited(queue->state);
    }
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

static void on_refreshed(void *context, const struct written *written)
{
    queues_update(context, pg_result(written->reply, &sql_queue_rules));
}

void queues_update(struct runner *runner, const PGresult *result)
{
    struct queue_table *table = runner->queues;
    struct known_queue *before = table->known;
    int64_t revision_before = table->revision;
    int64_t now_us = timestamp_monotonic_us();
    table->known = NULL;
    merge(table, &runner->home->settings, result);
    for (struct known_queue *queue = table->known; queue; queue = queue->hh.next) {
        struct queue_state *state = &queue->state;
        state->elsewhere =
            queue->owner != runner->home->node->id && (queue->owner != 0 || is_limited(*state));
        struct queue_rules rules = rules_of(queue);
        core_set_queue(runner->core, queue->name, &rules, now_us);
    }
    for (const struct known_queue *queue = before; queue; queue = queue->hh.next) {
        if (!find(table->known, queue->name)) {
            core_set_queue(runner->core, queue->name, NULL, now_us);
        }
    }
    free_known(before);
    for (const struct ownership *ownership = runner->groups; ownership;
         ownership = ownership->hh.next) {
        queues_count(runner, ownership->view->row.queue, 1);
    }
    /* The next heartbeat tells whoever ordered the change that it is in force here. */
    if (table->revision != revision_before) {
        runner->hooks.queues_changed(runner->hooks.context);
    }
    adoption_hurry(runner);
    home_wake(runner->home);
}

void queues_refresh(struct runner *runner)
{
    retried_write_ask(&runner->queues->refresh);
}

void queues_count(struct runner *runner, const char *name, int change)
{
    struct known_queue *queue = find(runner->queues->known, name);
    if (queue) {
        queue->groups += (uint32_t)change;
    }
}

int64_t queues_revision(const struct runner *runner)
{
    return runner->queues->revision;
}

bool queues_are_stale(const struct runner *runner, int64_t home_revision)
{
    return runner->queues->sharing || runner->queues->vacant ||
           runner->queues->revision != home_revision;
}

/* A limited queue gets half of the room at most, so that its backlog cannot shut others out. */
static uint32_t share_of_room(const struct runner *runner)
{
    return (runner->home->settings.max_groups + 1) / 2;
}

/* In a limited queue the order shows, so a new group must not pass one that waits in the home. */
bool queues_let_in(const struct runner *runner, const char *name)
{
    const struct known_queue *queue = find(runner->queues->known, name);
    if (!queue) {
        return true;
    }
    return !queue->state.paused && !queue->state.elsewhere &&
           (!is_limited(queue->state) ||
            (adoption_is_idle(runner) &&
             queue->groups + runner->accepting < share_of_room(runner)));
}

void queues_put_rooms(const struct runner *runner, struct buffer *out)
{
    uint32_t share = share_of_room(runner);
    json_begin_object(out, NULL);
    for (const struct known_queue *queue = runner->queues->known; queue; queue = queue->hh.next) {
        if (queue->state.elsewhere || is_limited(queue->state)) {
            bool open = !queue->state.elsewhere && queue->groups < share;
            json_put_integer(out, queue->name, open ? share - queue->groups : 0);
        }
    }
    json_end_object(out);
}

struct queue_table *queues_new(struct runner *runner)
{
    struct queue_table *table = memory_zeroed(1, sizeof *table);
    table->refresh = (struct retried_write){runner->home->node, queues_ask, on_refreshed, runner};
    return table;
}

void queues_free(struct queue_table *table)
{
    free_known(table->known);
    free(table);
}

#include "runner/queues.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/adoption.h"
#include "runner/review.h"
#include "runner/state.h"
#include "store/queues.h"

enum {
    /* Clients choose the names that a glob matches, so above this many the idle ones are forgotten.
     */
    GLOB_QUEUES_KEPT = 64
};

struct queue_state queues_state(const struct runner *runner, const char *name)
{
    return home_node(runner->home) ? queue_table_state(&runner->admission.queues, name)
                                   : (struct queue_state){0};
}

static struct queue_table configured_table(const struct engine_settings *settings)
{
    struct queue_table table = {0};
    for (size_t i = 0; i < settings->queue_count; i++) {
        const struct queue_settings *queue = &settings->queues[i];
        queue_table_add_configured(&table, queue->name,
                                   (struct queue_rules){false, queue->concurrency, queue->rate,
                                                        queue->reserve, queue->tenant_concurrency,
                                                        queue->tenant_rate});
    }
    return table;
}

static bool has_many_by_glob(const struct queue_table *table)
{
    uint32_t count = 0;
    for (const struct known_queue *queue = table->known; queue; queue = queue->hh.next) {
        count += queue->by_glob;
    }
    return count > GLOB_QUEUES_KEPT;
}

static void ask_to_let_go(const struct runner *runner, struct pg_request *request,
                          struct queue_table *kept)
{
    const struct queue_table *in_force = &runner->admission.queues;
    int64_t node = runner->home->node->id;
    CLEANUP(buffer_free) struct buffer left = {0};
    CLEANUP(buffer_free) struct buffer idle = {0};
    bool forgets = has_many_by_glob(in_force);
    for (const struct known_queue *queue = in_force->known; queue; queue = queue->hh.next) {
        if (queue->leaves == node) {
            pg_array_add(&left, pg_text(queue->name));
        }
        if (forgets && queue->by_glob && queue->owner == node && !queue->state.paused &&
            core_queue_is_idle(runner->core, queue->name)) {
            pg_array_add(&idle, pg_text(queue->name));
        } else {
            queue_table_meet(kept, queue->name);
        }
    }
    if (left.length > 0) {
        pg_request_query(request,
                         SQL(leave_queues, .node = pg_bigint(node), .names = pg_array(&left)));
    }
    if (idle.length > 0) {
        pg_request_query(request,
                         SQL(forget_queues, .node = pg_bigint(node), .names = pg_array(&idle)));
    }
}

void queues_ask(void *context, struct pg_request *request)
{
    const struct runner *runner = context;
    int64_t node = runner->home->node->id;
    CLEANUP(queue_table_clear) struct queue_table table = configured_table(&runner->home->settings);
    CLEANUP(buffer_free) struct buffer limited = {0};
    CLEANUP(buffer_free) struct buffer new = {0};
    ask_to_let_go(runner, request, &table);
    for (const struct known_queue *queue = table.known; queue; queue = queue->hh.next) {
        const struct known_queue *known = queue_table_find(&runner->admission.queues, queue->name);
        if (queue_is_limited(queue->state)) {
            pg_array_add(&limited, pg_text(queue->name));
        }
        /* A row that has gone was forgotten by its owner, and must stay so. */
        if (queue_is_limited(queue->state) && (!known || known->owner == 0)) {
            pg_array_add(&new, pg_text(queue->name));
        }
    }
    if (!runner->home->settings.is_private) {
        pg_request_query(request, SQL(claim_queues, .node = pg_bigint(node),
                                      .limited = pg_array(&limited), .new = pg_array(&new)));
    }
    pg_request_query(request, SQL(queue_rules));
    pg_request_query(request, SQL(running_on_peers, .node = pg_bigint(node)));
}

static void on_refreshed(void *context, const struct written *written)
{
    queues_update(context, written->reply);
}

void queues_update(struct runner *runner, const struct pg_reply *reply)
{
    const PGresult *rules = pg_result(reply, &sql_queue_rules);
    const PGresult *on_peers = pg_result(reply, &sql_running_on_peers);
    int64_t revision_before = queues_revision(runner);
    struct queue_table table = configured_table(&runner->home->settings);
    for (int i = 0; i < PQntuples(rules); i++) {
        struct queue_row row = queue_row_read(rules, i);
        queue_table_add_row(&table, &row, runner->home->node->id);
    }
    for (int i = 0; i < PQntuples(on_peers); i++) {
        queue_table_add_on_peers(&table, peer_load_read(on_peers, i));
    }
    admission_set_queues(&runner->admission, table, runner->core, timestamp_monotonic_us());
    /* The next heartbeat tells whoever ordered the change that it is in force here. */
    if (table.revision != revision_before) {
        runner->hooks.queues_changed(runner->hooks.context);
    }
    if (table.has_news) {
        review_running(runner);
    }
    adoption_hurry(runner);
}

void queues_join(struct runner *runner)
{
    runner->queue_refresh =
        (struct retried_write){runner->home->node, queues_ask, on_refreshed, runner};
}

void queues_refresh(struct runner *runner)
{
    retried_write_ask(&runner->queue_refresh);
}

void queues_tell_news(struct runner *runner)
{
    if (runner->admission.queues.has_news && !runner->admission.closed &&
        !runner->queue_refresh.busy) {
        queues_refresh(runner);
    }
}

int64_t queues_revision(const struct runner *runner)
{
    return runner->admission.queues.revision;
}

bool queues_are_stale(const struct runner *runner, int64_t home_revision)
{
    return queue_table_is_stale(&runner->admission.queues, home_revision);
}

#include "runner/queues.h"

#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/adoption.h"
#include "runner/state.h"
#include "store/node.h"

struct queue_state queues_state(const struct runner *runner, const char *name)
{
    return home_node(runner->home) ? queue_table_state(&runner->admission.queues, name)
                                   : (struct queue_state){0};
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

static void on_refreshed(void *context, const struct written *written)
{
    queues_update(context, pg_result(written->reply, &sql_queue_rules));
}

void queues_update(struct runner *runner, const PGresult *result)
{
    const struct engine_settings *settings = &runner->home->settings;
    int64_t revision_before = queues_revision(runner);
    struct queue_table table = {0};
    for (size_t i = 0; i < settings->queue_count; i++) {
        const struct queue_settings *queue = &settings->queues[i];
        queue_table_add_configured(
            &table, queue->name,
            (struct queue_rules){false, queue->concurrency, queue->rate, queue->reserve});
    }
    for (int i = 0; i < PQntuples(result); i++) {
        struct queue_row row = queue_row_read(result, i);
        queue_table_add_row(&table, &row, runner->home->node->id);
    }
    admission_set_queues(&runner->admission, table, runner->core, timestamp_monotonic_us());
    /* The next heartbeat tells whoever ordered the change that it is in force here. */
    if (table.revision != revision_before) {
        runner->hooks.queues_changed(runner->hooks.context);
    }
    adoption_hurry(runner);
    home_wake(runner->home);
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

int64_t queues_revision(const struct runner *runner)
{
    return runner->admission.queues.revision;
}

bool queues_are_stale(const struct runner *runner, int64_t home_revision)
{
    return queue_table_is_stale(&runner->admission.queues, home_revision);
}

#include "engine/engine.h"

#include <stdlib.h>

#include "base/memory.h"
#include "calls/call.h"
#include "engine/state.h"
#include "runner/adoption.h"
#include "runner/queues.h"
#include "runner/target.h"
#include "store/activity.h"
#include "store/schedules.h"

bool engine_check_settings(const struct engine_settings *settings, struct error *error)
{
    if (!pg_conninfo_check(settings->database, error)) {
        return error_prefix(error, "database: ");
    }
    for (size_t i = 0; i < settings->target_count; i++) {
        if (!pg_conninfo_check(settings->targets[i].database, error)) {
            return error_prefix(error, "target %s: database: ", settings->targets[i].name);
        }
    }
    return true;
}

static void on_event(void *context, const struct group_event *event)
{
    struct engine *engine = context;
    engine->hooks.event(engine->hooks.context, event);
    if (!event->relayed) {
        relay_send(engine->relay, event);
        tallies_count(engine->tallies, event);
    }
}

static void on_health(void *context, bool healthy, const char *message)
{
    const struct engine *engine = context;
    engine->hooks.health(engine->hooks.context, healthy, message);
}

static void on_fatal(void *context, const struct error *error)
{
    const struct engine *engine = context;
    engine->hooks.fatal(engine->hooks.context, error);
}

static void on_clock_moved(void *context, int64_t offset_us, int64_t now_us)
{
    const struct engine *engine = context;
    runner_set_clock(engine->runner, offset_us, now_us);
}

static void on_sequence_advanced(void *context)
{
    const struct engine *engine = context;
    adoption_hurry(engine->runner);
}

static void on_group_changed(void *context, struct group_view *view)
{
    const struct engine *engine = context;
    calls_review_group(engine->calls, view);
}

static void on_job_committed(void *context)
{
    const struct engine *engine = context;
    inbox_job_committed(engine->inbox);
}

static void on_queues_changed(void *context)
{
    const struct engine *engine = context;
    heartbeat_hurry(engine->heartbeat);
}

struct engine *engine_new(struct event_base *base, const struct engine_settings *settings,
                          const struct engine_hooks *hooks)
{
    struct engine *engine = memory_zeroed(1, sizeof *engine);
    struct home *home =
        home_new(base, settings,
                 &(struct home_hooks){step_run, on_event, on_health, on_fatal, on_clock_moved,
                                      on_sequence_advanced, engine});
    engine->hooks = *hooks;
    engine->home = home;
    engine->runner = runner_new(home, &(struct runner_hooks){on_group_changed, on_job_committed,
                                                             on_queues_changed, engine});
    engine->relay = relay_new(home);
    engine->webhooks = webhooks_new(home);
    engine->calls =
        calls_new(home, engine->runner, engine->relay, engine->webhooks,
                  &(struct calls_hooks){hooks->admit, hooks->client_count, hooks->context});
    engine->inbox = inbox_new(home, engine->runner, engine->calls);
    engine->scheduler = scheduler_new(home, engine->runner, engine->calls);
    engine->pruner = pruner_new(home, engine->runner, engine->calls);
    engine->tallies = tallies_new(home);
    engine->takeover.home = home;
    engine->join = join_new(engine);
    engine->tick = timer_new(base, step_tick, engine);
    timer_set_ms(engine->tick, 0);
    return engine;
}

void engine_reload(struct engine *engine, const struct engine_settings *settings)
{
    bool new_interval = settings->prune_interval_ms != engine->home->settings.prune_interval_ms;
    home_configure(engine->home, settings);
    if (new_interval) {
        pruner_reschedule(engine->pruner);
    }
    runner_configure(engine->runner);
    webhooks_configure(engine->webhooks);
    if (home_node(engine->home)) {
        inbox_reconsider(engine->inbox);
        scheduler_reconsider(engine->scheduler);
        heartbeat_hurry(engine->heartbeat);
    }
    home_wake(engine->home);
}

void engine_free(struct engine *engine)
{
    struct home *home = engine->home;
    home->closing = true;
    calls_silence(engine->calls);
    if (home->node) {
        struct error error = home_unavailable(home);
        node_lose(home->node, &error);
        join_drop_node(engine);
    }
    calls_dismiss(engine->calls);
    scheduler_close(engine->scheduler);
    runner_close(engine->runner);
    home_close(home);
    calls_dismiss(engine->calls);

    group_view_expire_recent(home);
    relay_free(engine->relay);
    pruner_free(engine->pruner);
    tallies_free(engine->tallies);
    inbox_free(engine->inbox);
    scheduler_free(engine->scheduler);
    webhooks_free(engine->webhooks);
    calls_free(engine->calls);
    shutdown_free(engine->shutdown);
    join_free(engine->join);
    timer_free(engine->tick);
    runner_free(engine->runner);
    home_free(home);
    free(engine);
}

struct call *engine_call(struct engine *engine, struct request *request, engine_answer *answer,
                         void *context)
{
    return calls_add(engine->calls, request, answer, context);
}

void engine_abandon(struct call *call)
{
    call_abandon(call);
}

void engine_set_watching(struct engine *engine, bool watching)
{
    relay_set_watching(engine->relay, watching);
}

struct engine_stats engine_stats(const struct engine *engine)
{
    struct runner_stats runner = runner_stats(engine->runner);
    struct abandoned abandoned = calls_abandoned(engine->calls);
    return (struct engine_stats){.healthy = home_is_healthy(engine->home),
                                 .groups_loaded = runner.groups,
                                 .groups_bytes = runner.group_bytes,
                                 .abandoned_calls = abandoned.count,
                                 .abandoned_bytes = abandoned.bytes,
                                 .commits_in_doubt = runner.commits_in_doubt,
                                 .commits_in_doubt_now = runner.commits_in_doubt_now,
                                 .takeovers = engine->takeover.takeovers,
                                 .rejoins = engine->rejoins,
                                 .requests_refused = inbox_refusals(engine->inbox)};
}

bool engine_target_stats(const struct engine *engine, size_t index, struct target_stats *stats)
{
    const struct target *target;
    for (uint32_t i = 0; (target = target_at(engine->runner, i)); i++) {
        if (target->configured && index-- == 0) {
            struct executor_status status = target_status(target);
            *stats = (struct target_stats){target->name, target->connections, status.connections,
                                           status.busy, target_shown_error(target) != NULL};
            return true;
        }
    }
    return false;
}

bool engine_queue_stats(const struct call *call, size_t index, struct queue_stats *stats)
{
    const PGresult *loads = pg_result(call->stats, &sql_queue_loads);
    if (index >= (size_t)PQntuples(loads)) {
        return false;
    }
    struct queue_load load = queue_load_read(loads, (int)index);
    bool paused = queues_state(call->runner, load.name).paused;
    *stats = (struct queue_stats){load.name,    paused,       load.groups,
                                  load.waiting, load.running, load.oldest_at_us};
    return true;
}

struct home_stats engine_home_stats(const struct call *call)
{
    struct pg_row sequences = pg_first_row(call->stats, &sql_count_held_sequences);
    struct pg_row schedules = pg_first_row(call->stats, &sql_count_schedules);
    return (struct home_stats){
        pg_read_integer(&sequences, "held"), pg_read_integer(&schedules, "schedules"),
        pg_read_integer(&schedules, "paused"), pg_read_integer(&schedules, "overdue")};
}

const char *engine_overdue_schedule(const struct call *call, size_t index)
{
    struct pg_row row = pg_row(pg_result(call->stats, &sql_overdue_schedules), (int)index);
    return pg_read_text(&row, "name");
}

bool engine_webhook_stats(const struct engine *engine, size_t index, struct webhook_stats *stats)
{
    struct webhook_status status;
    if (!webhooks_status(engine->webhooks, index, &status)) {
        return false;
    }
    *stats = (struct webhook_stats){status.name, status.backlog, status.dropped};
    return true;
}

#include "server/metrics/gauges.h"

#include "base/memory.h"
#include "server/metrics/exposition.h"

static void write_engine(const struct engine *engine, struct buffer *out)
{
    struct engine_stats stats = engine_stats(engine);

    exposition_family(out, "settle_build_info", "gauge", "1, with the daemon's version.");
    exposition_sample(out, "settle_build_info", &(struct label){"version", SETTLE_VERSION}, 1, 1);
    exposition_single(out, "settle_healthy", "gauge",
                      "1 if the daemon has joined its home and can write there.", stats.healthy);
    exposition_single(out, "settle_groups_loaded", "gauge", "Groups in this daemon's memory.",
                      (double)stats.groups_loaded);
    exposition_single(out, "settle_groups_bytes", "gauge", "The memory that those groups take.",
                      (double)stats.groups_bytes);
    exposition_single(out, "settle_commits_in_doubt_total", "counter",
                      "Commits whose answer was lost.", (double)stats.commits_in_doubt);
    exposition_single(out, "settle_unreconciled_commits", "gauge",
                      "Commits that are still in doubt.", (double)stats.commits_in_doubt_now);
    exposition_single(out, "settle_takeovers_total", "counter", "Takeovers from dead daemons.",
                      (double)stats.takeovers);
    exposition_single(out, "settle_rejoins_total", "counter",
                      "Times that the daemon joined its home anew.", (double)stats.rejoins);
    exposition_single(out, "settle_sql_requests_refused_total", "counter",
                      "Requests from SQL that were refused.", (double)stats.requests_refused);
}

static void write_targets(const struct engine *engine, struct buffer *out)
{
    static const struct {
        const char *name, *help;
    } families[] = {
        {"settle_target_up", "0 if the target is known to be out of reach."},
        {"settle_pool_size", "The most job connections that the target may have."},
        {"settle_pool_open_connections", "Job connections that are open."},
        {"settle_pool_busy_connections", "Job connections that are in use."},
    };
    struct target_stats stats;

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        exposition_family(out, families[i].name, "gauge", families[i].help);
        for (size_t target = 0; engine_target_stats(engine, target, &stats); target++) {
            double values[] = {!stats.down, stats.size, stats.connections, stats.busy};
            exposition_sample(out, families[i].name, &(struct label){"target", stats.name}, 1,
                              values[i]);
        }
    }
}

static void write_clients(const struct clients *all, struct buffer *out)
{
    static const char errors[] = "settle_call_errors_total";

    exposition_single(out, "settle_clients", "gauge", "Connections to the socket.",
                      (double)all->count);
    exposition_single(out, "settle_calls_in_progress", "gauge", "Calls that are not yet answered.",
                      (double)limits_calls(all));
    exposition_single(out, "settle_input_bytes", "gauge", "What counts against max_input_mb.",
                      (double)limits_input_bytes(all));
    exposition_single(out, "settle_output_bytes", "gauge", "What counts against max_output_mb.",
                      (double)all->output_bytes);
    exposition_family(out, errors, "counter", "Calls and connections that were refused.");
    for (size_t code = 0; code < COUNT_OF(all->errors); code++) {
        struct label label = {"code", error_code_name((enum error_code)code)};
        exposition_sample(out, errors, &label, 1, (double)all->errors[code]);
    }
}

static void write_webhooks(const struct engine *engine, struct buffer *out)
{
    static const char backlog[] = "settle_webhook_backlog";
    static const char dropped[] = "settle_webhook_dropped_total";
    struct webhook_stats stats;

    exposition_family(out, backlog, "gauge", "Events that the webhook has yet to take.");
    for (size_t i = 0; engine_webhook_stats(engine, i, &stats); i++) {
        exposition_sample(out, backlog, &(struct label){"webhook", stats.name}, 1,
                          (double)stats.backlog);
    }
    exposition_family(out, dropped, "counter", "Events that left its backlog undelivered.");
    for (size_t i = 0; engine_webhook_stats(engine, i, &stats); i++) {
        exposition_sample(out, dropped, &(struct label){"webhook", stats.name}, 1,
                          (double)stats.dropped);
    }
}

void gauges_write_home(const struct call *call, struct buffer *out)
{
    static const char overdue[] = "settle_schedule_overdue";
    struct home_stats stats = engine_home_stats(call);
    const char *name;

    exposition_single(out, "settle_sequences_held", "gauge",
                      "Sequences that a failure or an unknown effect holds.",
                      (double)stats.held_sequences);
    exposition_single(out, "settle_schedules", "gauge", "Schedules in the home.",
                      (double)stats.schedules);
    exposition_single(out, "settle_schedules_paused", "gauge", "Schedules that are paused.",
                      (double)stats.paused_schedules);
    exposition_single(out, "settle_schedules_overdue", "gauge",
                      "Schedules with no success within their expect_every.",
                      (double)stats.overdue_schedules);
    exposition_family(out, overdue, "gauge", "1 for each of those, by name.");
    for (size_t i = 0; (name = engine_overdue_schedule(call, i)); i++) {
        exposition_sample(out, overdue, &(struct label){"schedule", name}, 1, 1);
    }
}

void gauges_write(const struct clients *all, struct buffer *out)
{
    write_engine(all->engine, out);
    write_targets(all->engine, out);
    write_webhooks(all->engine, out);
    write_clients(all, out);
}

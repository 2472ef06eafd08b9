/* Submits the tenants' groups, some at a time, and follows them to their ends. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/base/report.h"
#include "cli/migrate/tenant.h"
#include "json/write.h"

#define UNIQUE_VIOLATION "23505"
#define UNSAFE_NEW_ENUM_VALUE "55P04"

enum {
    TENANTS_AT_ONCE = 4,
    WAIT_MS = 100, /* for the oldest group, before the others are looked at */
};

struct rollout {
    struct fleet *fleet;
    struct tenant *next;     /* the first that may have yet to begin */
    struct tenant **running; /* oldest first */
    size_t running_count;
    int64_t total, begun, succeeded, failed;
    bool aborted;
    struct names told; /* what the user has been told that tenants wait for */
};

static bool has_work(const struct tenant *tenant)
{
    return tenant->state == TENANT_BEHIND ||
           (tenant->state == TENANT_CURRENT && (tenant->adopted || tenant->restated));
}

static bool call_on(struct cli *cli, const char *method, const char *key, const char *member,
                    const char *value, struct arena *arena, struct json *answer)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(key);
    json_put_if_given(&params, member, value);
    json_put_integer(&params, "limit", 0);
    json_end_object(&params);
    return cli_perform(cli, (struct call){method, params.data, arena, WAIT_MS}, answer);
}

bool rollout_clear_leftovers(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json listed, answer;
    json_put_string(&params, "key_prefix", tenant_key_prefix(cli));
    json_put_boolean(&params, "settled", false);
    json_put_integer(&params, "limit", 1000);
    if (!cli_call(cli, "list", &params, &listed)) {
        return false;
    }
    struct json_cursor groups = json_get_items(listed, "groups");
    for (struct json group; json_next_item(&groups, &group);) {
        const char *key = json_get_text(&cli->arena, group, "key");
        if (!json_get_flag(group, "owned") &&
            !(call_on(cli, "abort", key, "reason", "its command was killed", NULL, &answer) &&
              call_on(cli, "wait", key, "timeout", "20s", NULL, &answer))) {
            return false;
        }
    }
    return true;
}

static void fail(struct rollout *rollout, struct tenant *tenant, const char *problem)
{
    tenant->state = TENANT_FAILED;
    tenant->problem = arena_string(&rollout->fleet->cli->arena, problem);
    rollout->failed++;
}

/* False if the daemon is out of reach. */
static bool begin(struct rollout *rollout, struct tenant *tenant)
{
    struct cli *cli = rollout->fleet->cli;
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    rollout->begun += tenant->pending_count > 0;
    if (!tenant_put_group(rollout->fleet, tenant, &params)) {
        fail(rollout, tenant, "a file cannot be read for this schema, so nothing was run");
        return true;
    }
    json_put_string(&params, "wait", "accepted");
    json_put_integer(&params, "limit", 0);
    json_end_object(&params);
    cut_off_tell_group(rollout->fleet, tenant);
    bool accepted = cli_perform(cli, (struct call){"submit", params.data, &arena}, &answer);
    if (accepted || cli->maybe_sent) {
        tenant->state = TENANT_RUNNING;
        rollout->running[rollout->running_count++] = tenant;
    } else if (cli->error.code != ERROR_UNAVAILABLE) {
        fail(rollout, tenant, cli->error.message);
    }
    return accepted || tenant->state == TENANT_FAILED;
}

/* Why no further tenant is to begin, or NULL. */
static const char *reason_to_stop(const struct rollout *rollout)
{
    const struct cli *cli = rollout->fleet->cli;
    int64_t canaries = args_number(cli->args, "canary", 0);
    if (cli_wants_abort(cli)) {
        return "the command was interrupted";
    }
    if (rollout->failed > 0 && rollout->succeeded < canaries) {
        return "a canary has failed";
    }
    return rollout->failed >= args_number(cli->args, "max-failures", INT64_MAX)
               ? "--max-failures is reached"
               : NULL;
}

/* Under --max-failures each success earns room for one more, so a file that fails everywhere is
 * tried on no more tenants than that. */
static bool has_room(const struct rollout *rollout)
{
    const struct args *args = rollout->fleet->cli->args;
    int64_t most = args_number(args, "concurrency", TENANTS_AT_ONCE);
    int64_t canaries = args_number(args, "canary", 0);
    int64_t running = (int64_t)rollout->running_count;
    return (most == 0 || running < most) &&
           (rollout->succeeded >= canaries || rollout->begun < canaries) &&
           running + rollout->failed - rollout->succeeded <
               args_number(args, "max-failures", INT64_MAX);
}

static bool begin_more(struct rollout *rollout)
{
    struct fleet *fleet = rollout->fleet;
    for (; rollout->next < fleet->tenants + fleet->count; rollout->next++) {
        if (!has_work(rollout->next)) {
            continue;
        }
        fleet->stopped = reason_to_stop(rollout);
        if (fleet->stopped || !has_room(rollout)) {
            break;
        }
        if (!begin(rollout, rollout->next)) {
            return false;
        }
    }
    return true;
}

struct reading {
    struct fleet *fleet;
    struct tenant *tenant;
};

static const char *hint_for(struct arena *arena, struct json error)
{
    const char *message = json_get_text(arena, error, "message");
    if (json_has_text(error, "sqlstate", UNSAFE_NEW_ENUM_VALUE)) {
        return "Use it in a later file, or begin this one with -- no-transaction.";
    }
    /* The server does not translate its internal errors. */
    if (strstr(message, "tuple concurrently updated") ||
        (json_has_text(error, "sqlstate", UNIQUE_VIOLATION) && strstr(message, "pg_"))) {
        return "Another tenant may have changed the same shared object at that moment. Run the "
               "command again, with -j 1.";
    }
    return json_get_text(arena, error, "hint");
}

static void take_job(void *context, struct json job)
{
    struct reading *reading = context;
    struct tenant *tenant = reading->tenant;
    struct arena *arena = &reading->fleet->cli->arena;
    struct job_purpose purpose =
        tenant->jobs[(size_t)json_get_integer(job, "index") % tenant->job_count];
    bool is_own = !json_get_flag(job, "replayed");
    struct json error = json_member(job, "error");
    tenant->has_effect |= purpose.file && is_own && !json_has_text(job, "effect", "none");
    if (json_has_text(job, "state", "fulfilled") && purpose.file && purpose.is_last) {
        size_t place = (size_t)(purpose.file - reading->fleet->folder.files);
        tenant->has[place] = true;
        tenant->applied_now[place] = is_own;
        tenant->applied_count += is_own;
        tenant->pending_count--;
        plan_note_version(tenant, purpose.file->version);
    } else if (json_is_given(error) && !tenant->problem) {
        bool is_claim = json_has_text(error, "code", "key_conflict");
        const char *text =
            is_claim ? json_get_text(arena, error, "message") : error_text(arena, error);
        const char *name = purpose.file ? purpose.file->name : json_get_text(arena, job, "name");
        const char *detail = json_get_text(arena, error, "detail");
        const char *hint = hint_for(arena, error);
        tenant->problem = arena_format(arena, "%s%s%s%s%s%s%s", strstr(text, name) ? "" : name,
                                       strstr(text, name) ? "" : ": ", text, *detail ? ". " : "",
                                       detail, *hint ? " Hint: " : "", hint);
    }
}

static bool conclude(struct rollout *rollout, struct tenant *tenant, const struct report *report)
{
    struct reading reading = {rollout->fleet, tenant};
    bool had_files = tenant->pending_count > 0;
    if (!report_visit_jobs(rollout->fleet->cli, tenant->key, (struct job_query){.limit = INT64_MAX},
                           take_job, &reading)) {
        return false;
    }
    tenant->duration_ms = json_get_integer(report->json, "duration_ms");
    if (report_went_well(report)) {
        tenant->state = TENANT_CURRENT;
        rollout->succeeded += had_files;
    } else {
        fail(rollout, tenant, tenant->problem ? tenant->problem : "its group was stopped");
    }
    return true;
}

static void tell_of_waits(struct rollout *rollout, const struct tenant *tenant, struct json report)
{
    struct json_cursor items = json_get_items(report, "waiting_for");
    for (struct json item; json_next_item(&items, &item);) {
        CLEANUP(arena_free) struct arena arena = {0};
        bool retries = json_has_text(item, "code", "backoff");
        const char *kind =
            arena_format(&arena, "%s %s", json_get_text(&arena, item, "code"), tenant->label);
        if ((retries || !waiting_is_routine(item)) &&
            !names_find(&rollout->told, kind, strlen(kind))) {
            names_add(&rollout->told, arena_string(&rollout->told.arena, kind), rollout);
            say("%s waits: %s", tenant->label,
                retries ? "for a lock or for another command, and tries again"
                        : waiting_text(&arena, item));
        }
    }
}

/* False if the daemon is out of reach. */
static bool look(struct rollout *rollout)
{
    struct cli *cli = rollout->fleet->cli;
    for (size_t i = 0; i < rollout->running_count; i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct tenant *tenant = rollout->running[i];
        struct json answer;
        if (!call_on(cli, "wait", tenant->key, "timeout", i == 0 ? "100ms" : "0ms", &arena,
                     &answer)) {
            return false;
        }
        struct report report = report_read(&arena, answer);
        if (report.settled) {
            rollout->running_count--;
            memmove((void *)&rollout->running[i], (const void *)&rollout->running[i + 1],
                    (rollout->running_count - i) * sizeof(struct tenant *));
            if (!conclude(rollout, tenant, &report)) {
                return false;
            }
            if (i-- == 0) {
                break;
            }
        } else if (json_has_text(answer, "paused_reason", "crashes")) {
            /* It would wait for a `resume`, and then apply the files as they were. */
            tenant->problem = "it was stopped, since the daemons that ran it kept crashing";
            if (!call_on(cli, "abort", tenant->key, "reason", "its daemons kept crashing", &arena,
                         &answer)) {
                return false;
            }
        } else if (!args_has(cli->args, "quiet")) {
            tell_of_waits(rollout, tenant, answer);
        }
    }
    return true;
}

static bool abort_if_asked(struct rollout *rollout)
{
    struct cli *cli = rollout->fleet->cli;
    struct json answer;
    if (!cli_wants_abort(cli) || rollout->aborted) {
        return true;
    }
    rollout->aborted = true;
    for (size_t i = 0; i < rollout->running_count; i++) {
        if (!call_on(cli, "abort", rollout->running[i]->key, "reason",
                     "interrupted at the command line", NULL, &answer)) {
            return false;
        }
    }
    return true;
}

static void show_progress(const struct rollout *rollout)
{
    if (is_terminal(stderr) && !args_has(rollout->fleet->cli->args, "quiet")) {
        CLEANUP(memory_release)
        char *text = memory_format(
            "%" PRId64 "/%" PRId64 " migrated, %" PRId64 " failed, %zu running", rollout->succeeded,
            rollout->total, rollout->failed, rollout->running_count);
        say_status(text);
    }
}

void rollout_run(struct fleet *fleet)
{
    struct cli *cli = fleet->cli;
    struct rollout rollout = {fleet, fleet->tenants,
                              arena_array(&cli->arena, fleet->count, sizeof(struct tenant *)),
                              .total = (int64_t)fleet_count(fleet, TENANT_BEHIND)};
    bool in_touch = true;
    cli_catch_interrupts(cli, INTERRUPT_ABORTS);
    while (in_touch && (in_touch = begin_more(&rollout)) && rollout.running_count > 0) {
        show_progress(&rollout);
        in_touch = abort_if_asked(&rollout) && look(&rollout);
    }
    say_status_clear();
    if (!in_touch) {
        fleet->stopped = arena_string(&cli->arena, cli->error.message);
    }
    names_free(&rollout.told);
}

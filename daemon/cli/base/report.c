#include "cli/base/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/local_time.h"
#include "json/write.h"

enum {
    PAGE_SIZE = 5000
};

struct report report_read(struct arena *arena, struct json json)
{
    struct json counts = json_member(json, "counts");
    return (struct report){
        .json = json,
        .key = json_get_text(arena, json, "key"),
        .round = json_get_integer(json, "round"),
        .settled = json_get_flag(json, "settled"),
        .decided = !json_has_text(json, "verdict", "pending"),
        .fulfilled = json_has_text(json, "verdict", "fulfilled"),
        .total = json_get_integer(counts, "total"),
        .waiting = json_get_integer(counts, "waiting"),
        .running = json_get_integer(counts, "running"),
        .jobs_fulfilled = json_get_integer(counts, "fulfilled"),
        .rejected = json_get_integer(counts, "rejected"),
        .cancelled = json_get_integer(counts, "cancelled"),
        .applied = json_get_integer(counts, "applied"),
        .undone = json_get_integer(counts, "undone"),
        .unknown = json_get_integer(counts, "unknown"),
    };
}

bool report_went_well(const struct report *report)
{
    return report->fulfilled && (!json_has_text(report->json, "mode", "all_settled") ||
                                 report->jobs_fulfilled == report->total);
}

enum exit_code report_exit_code(const struct report *report)
{
    if (report_went_well(report)) {
        return EXIT_OK;
    }
    if (report->decided && report->applied + report->unknown > 0) {
        return EXIT_EFFECT_REMAINS;
    }
    /* Until the group has settled, a job may yet commit. */
    return report->settled ? EXIT_NO_EFFECT : EXIT_UNKNOWN;
}

bool report_fetch_page(struct cli *cli, const char *key, const struct job_query *query,
                       struct arena *arena, struct json *page)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(key);
    json_put_integer(&params, "offset", query->offset);
    json_put_integer(&params, "limit", query->limit < PAGE_SIZE ? query->limit : PAGE_SIZE);
    json_put_if_given(&params, "state", query->state);
    json_put_if_given(&params, "effect", query->effect);
    json_end_object(&params);
    return cli_perform(cli, (struct call){"status", params.data, arena}, page);
}

bool report_fetch(struct cli *cli, const char *key, struct report *report)
{
    struct json json;
    if (!report_fetch_page(cli, key, &(struct job_query){0}, &cli->arena, &json)) {
        return false;
    }
    *report = report_read(&cli->arena, json);
    return true;
}

bool report_visit_jobs(struct cli *cli, const char *key, struct job_query query, job_visitor *visit,
                       void *context)
{
    while (query.limit > 0) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct json page;
        if (!report_fetch_page(cli, key, &query, &arena, &page)) {
            return false;
        }
        struct json_cursor jobs = json_get_items(page, "jobs");
        for (struct json job; json_next_item(&jobs, &job); query.limit--) {
            visit(context, job);
        }
        if (!json_integer(json_member(page, "next_offset"), &query.offset)) {
            break;
        }
    }
    return true;
}

const char *verdict_text(struct arena *arena, struct json holder, int64_t rejected)
{
    return json_has_text(holder, "verdict", "fulfilled") && rejected > 0
               ? arena_format(arena, "fulfilled, %" PRId64 " failed", rejected)
               : json_get_text(arena, holder, "verdict");
}

const char *error_text(struct arena *arena, struct json error)
{
    const char *sqlstate = json_get_text(arena, error, "sqlstate");
    const char *message = json_get_text(arena, error, "message");
    const char *code = json_get_text(arena, error, "code");
    if (!*message) {
        return code;
    }
    if (strcmp(code, "key_conflict") == 0) {
        return arena_format(arena, "%s: %s", code, message);
    }
    return *sqlstate ? arena_format(arena, "%s: %s", sqlstate, message) : message;
}

bool waiting_is_routine(struct json item)
{
    static const char *const codes[] = {"after",  "backoff", "concurrency", "connections",
                                        "daemon", "rate",    "tenant",      "wal_rate"};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (json_has_text(item, "code", codes[i])) {
            return true;
        }
    }
    return false;
}

const char *waiting_text(struct arena *arena, struct json item)
{
    const char *target = json_get_text(arena, item, "target");
    const char *message = json_get_text(arena, item, "message");
    if (json_has_text(item, "code", "run_at")) {
        message = with_local_time(arena, message, "it is not due before ");
    } else if (json_has_text(item, "code", "backoff")) {
        message =
            with_local_time(arena, message, "a job has failed, and is not tried again before ");
    }
    if (json_has_text(item, "code", "target")) {
        return arena_format(arena, "target %s: %s", target, message);
    }
    return *json_get_unless_default(arena, item, "target")
               ? arena_format(arena, "%s (on %s)", message, target)
               : message;
}

const char *conflict_text(struct arena *arena, const char *key, const char *message)
{
    return with_local_time(arena, message,
                           arena_format(arena,
                                        "the key \"%s\" belongs to different work, so nothing was "
                                        "run. That group, accepted at ",
                                        key));
}

const char *reason_text(struct arena *arena, struct json reason)
{
    static const struct {
        const char *code;
        const char *text;
    } reasons[] = {
        {"all_rejected", "no job was fulfilled"},
        {"deadline", "its deadline passed"},
        {"disconnected", "the client that waited for it went away"},
        {"max_failures", "too many jobs failed"},
        {"undone", "an undo was asked for"},
    };
    if (json_has_text(reason, "code", "job_rejected")) {
        return arena_format(arena, "job %s failed", json_get_text(arena, reason, "job"));
    }
    if ((json_has_text(reason, "code", "max_failures") &&
         strstr(json_get_text(arena, reason, "message"), "chunks")) ||
        (json_has_text(reason, "code", "dependency") && json_has(reason, "message"))) {
        return json_get_text(arena, reason, "message");
    }
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (json_has_text(reason, "code", reasons[i].code)) {
            return reasons[i].text;
        }
    }
    const char *code = json_get_text(arena, reason, "code");
    const char *message = json_get_text(arena, reason, "message");
    return *message && strcmp(code, message) != 0 ? arena_format(arena, "%s (%s)", code, message)
                                                  : code;
}

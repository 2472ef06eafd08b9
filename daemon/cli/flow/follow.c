#include "cli/flow/follow.h"

#include "base/duration.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/flow/results.h"
#include "cli/render/progress_bar.h"
#include "json/write.h"

#define OWN_ABORT_REASON "interrupted at the command line"

const struct flag follow_flags[] = {
    {"quiet", 'q', FLAG_SWITCH, NULL, NULL, "show no progress"},
    {0},
};

const struct flag detach_flags[] = {
    {"detach", 'd', FLAG_SWITCH, NULL, NULL,
     "return once the daemon has the work, without waiting"},
    {"wait-timeout", 0, FLAG_DURATION, "DURATION", NULL,
     "stop waiting after this long and exit 5; the work goes on"},
    {0},
};

bool follow_detaches(const struct cli *cli)
{
    return args_has(cli->args, "detach") && !cli_wants_abort(cli);
}

bool follow_was_own_stop(const struct report *report)
{
    struct json reason = json_member(report->json, "reason");
    return json_has_text(reason, "code", "deadline") ||
           (json_has_text(reason, "code", "aborted") &&
            json_has_text(reason, "message", OWN_ABORT_REASON));
}

void follow_tell_of_abort(struct cli *cli, const struct report *report)
{
    struct arena *arena = &cli->arena;
    struct json reason = json_member(report->json, "reason");
    const char *message = json_get_text(arena, reason, "message");
    if (json_has_text(reason, "code", "aborted") &&
        !json_has_text(reason, "message", OWN_ABORT_REASON)) {
        say("\"%s\" was aborted (%s), %s%s", report->key,
            time_text(arena, json_get_time_us(report->json, "verdict_at")),
            *message ? "with the reason: " : "with no reason given", message);
    }
}

static bool send_abort(struct cli *cli, struct follow *follow)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(follow->key);
    struct json answer;
    json_put_string(&params, "reason", OWN_ABORT_REASON);
    json_put_integer(&params, "limit", 0);
    follow->aborted = cli_call(cli, "abort", &params, &answer);
    return follow->aborted;
}

/* The counts alone are cheap, so the jobs are asked for only at the end. */
static bool wait_once(struct cli *cli, const struct follow *follow, int64_t timeout_ms,
                      bool with_jobs, struct arena *arena, struct json *answer)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(follow->key);
    char timeout[DURATION_TEXT_SIZE];
    json_put_string(&params, "until", follow->until_verdict ? "verdict" : "settled");
    json_put_string(&params, "timeout", duration_format(timeout_ms, timeout));
    if (!with_jobs || !args_has(cli->args, "json")) {
        json_put_integer(&params, "limit", with_jobs ? VIEW_JOBS_MAX : 0);
    }
    json_end_object(&params);
    struct call call = {"wait", params.data, arena, timeout_ms, .ends_on_abort = !follow->aborted};
    return cli_perform(cli, call, answer);
}

static bool has_ended(const struct follow *follow, const struct report *report)
{
    return report->settled || (follow->until_verdict && report->decided);
}

static bool owes_abort(const struct cli *cli, const struct follow *follow)
{
    return cli_wants_abort(cli) && !follow->aborted;
}

bool follow_wait(struct cli *cli, struct follow *follow)
{
    CLEANUP(progress_bar_free)
    struct progress_bar progress = {.lag_limit = args_text(cli->args, "max-replica-lag")};
    int64_t started_us = timestamp_monotonic_us();
    int64_t timeout_ms = follow->timeout_ms;
    bool last = false; /* only the jobs are still wanted */
    for (;;) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct json answer;
        int64_t slice_ms = progress_bar_interval_ms();
        int64_t left_ms = timeout_ms - (timestamp_monotonic_us() - started_us) / US_PER_MS;
        bool expires = timeout_ms >= 0 && left_ms <= slice_ms;
        if (expires) {
            slice_ms = left_ms > 0 ? left_ms : 1;
        }
        if (owes_abort(cli, follow) && !send_abort(cli, follow)) {
            return false;
        }
        if (!wait_once(cli, follow, slice_ms, last || expires, &arena, &answer)) {
            if (owes_abort(cli, follow) && !cli_is_leaving(cli)) {
                continue;
            }
            /* A private daemon has found that nothing will bring the group on. */
            if (cli->error.code == ERROR_WRONG_STATE && timeout_ms != 0) {
                say("%s", cli->error.message);
                timeout_ms = 0;
                continue;
            }
            return false;
        }
        struct report report = report_read(&arena, answer);
        if ((expires && !owes_abort(cli, follow)) || (last && has_ended(follow, &report))) {
            answer.text = arena_bytes(&cli->arena, answer.text, answer.length);
            follow->report = report_read(&cli->arena, answer);
            return true;
        }
        last = has_ended(follow, &report);
        if (!last && !args_has(cli->args, "quiet")) {
            progress_bar_show(&progress, &report);
        }
    }
}

static void print_as_json(struct cli *cli, const struct follow *follow)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    struct json first = follow->accepted.text ? follow->accepted : follow->report.json;
    json_put_value(&out, "replayed", json_member(first, "replayed"));
    json_put_value(&out, "differs", json_member(first, "differs"));
    json_put_value(&out, "further_targets", json_member(first, "further_targets"));
    json_copy_members(&out, follow->report.json,
                      json_trusted("{\"replayed\":0,\"differs\":0,\"further_targets\":0}"));
    json_end_object(&out);
    print_json(json_trusted(out.data));
    results_tell_of_truncation(&cli->arena, follow->report.json);
}

enum exit_code follow_print(struct cli *cli, const struct follow *follow)
{
    struct view view = {cli, &follow->report, NULL, follow->lines, follow->line_count};
    if (args_has(cli->args, "format")) {
        return results_print(&view);
    }
    if (args_has(cli->args, "json")) {
        print_as_json(cli, follow);
    } else {
        view_print(&view);
    }
    return EXIT_OK;
}

static void tell_how_to_find_out(struct cli *cli, const char *key, const char *purpose)
{
    if (cli_is_private(cli)) {
        say_more("This command's daemon ends with it, and runs no more of the group.");
        say_more("To look: %s", cli_command_text(cli, "status", key));
        purpose = "run the rest";
    }
    say_more("To %s: %s", purpose, cli_command_text(cli, "wait", key));
}

enum exit_code follow_fail(struct cli *cli, const struct follow *follow)
{
    if (cli_is_leaving(cli)) {
        say("no longer waiting. The outcome of \"%s\" is not known.", follow->key);
    } else {
        cli_fail(cli);
        say_more("The outcome of \"%s\" is not known.", follow->key);
    }
    if (owes_abort(cli, follow)) {
        say_more("The abort was not confirmed, so the group may go on.");
        say_more("To stop it: %s", cli_command_text(cli, "abort", follow->key));
    } else if (cli_is_leaving(cli) && !follow->aborted) {
        say_more("This command did not abort it. To stop it: %s",
                 cli_command_text(cli, "abort", follow->key));
    }
    tell_how_to_find_out(cli, follow->key, "find out");
    return EXIT_UNKNOWN;
}

static enum exit_code await_follow_up(struct cli *cli, const char *key, int64_t timeout_ms)
{
    struct arena *arena = &cli->arena;
    /* An interrupt was for the group, and must not abort what follows it. */
    struct follow own = {key, .timeout_ms = timeout_ms, .aborted = true};
    if (!follow_wait(cli, &own)) {
        return follow_fail(cli, &own);
    }
    if (!own.report.settled) {
        say("the follow-up \"%s\" has not settled.", key);
        tell_how_to_find_out(cli, key, "find its outcome");
        return EXIT_UNKNOWN;
    }
    if (!report_went_well(&own.report)) {
        struct json reason = json_member(own.report.json, "reason");
        say("the follow-up \"%s\" has failed: %s", key,
            json_has(reason, "sqlstate") ? error_text(arena, reason) : reason_text(arena, reason));
        say_more("To run it again: %s", cli_command_text(cli, "retry", key));
        return EXIT_EFFECT_REMAINS;
    }
    if (!args_has(cli->args, "json")) {
        print_line(COLOUR_NONE, "The follow-up \"%s\" is applied.", key);
    }
    return EXIT_OK;
}

enum exit_code follow_await_follow_ups(struct cli *cli, const struct follow *follow,
                                       enum exit_code code)
{
    struct json_cursor keys = json_get_items(follow->report.json, "follow_ups");
    for (struct json key; !follow->until_verdict && json_next_item(&keys, &key);) {
        cli->interrupt = INTERRUPT_LEAVES;
        enum exit_code own = await_follow_up(cli, json_text(&cli->arena, key), follow->timeout_ms);
        code = code == EXIT_OK ? own : code;
    }
    return code;
}

enum exit_code follow_conclude(struct cli *cli, const struct follow *follow)
{
    enum exit_code printed = follow_print(cli, follow);
    enum exit_code code =
        has_ended(follow, &follow->report) ? report_exit_code(&follow->report) : EXIT_UNKNOWN;
    if (code == EXIT_UNKNOWN) {
        say("\"%s\" has not settled%s.", follow->key, cli_is_private(cli) ? "" : " and goes on");
        tell_how_to_find_out(cli, follow->key, "find its outcome");
    }
    code = follow_await_follow_ups(cli, follow, code);
    return code == EXIT_OK ? printed : code;
}

bool follow_new_round(struct cli *cli, struct follow *follow, const char *method)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(follow->key);
    struct json answer;
    /* With the round named, a call that is sent twice starts one round. */
    json_put_integer(&params, "round", follow->report.round);
    json_put_string(&params, "wait", "accepted");
    json_end_object(&params);
    struct call call = {method, params.data, .starts_work = true};
    if (!cli_perform(cli, call, &answer)) {
        return false;
    }
    follow->report = report_read(&cli->arena, answer);
    return true;
}

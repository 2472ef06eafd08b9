/* `settle schedule run` and `settle schedule backfill`, which queue slots and wait for their runs.
 */
#include <inttypes.h>

#include "base/backoff.h"
#include "base/id.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/flow/follow.h"
#include "cli/flow/schedule_time.h"
#include "cli/render/schedule_view.h"
#include "json/write.h"

enum {
    POLL_FIRST_MS = 10,
    POLL_MAX_MS = 1000,
    GAPS_SHOWN = 20,
};

static const struct flag backfill_flags[] = {
    {"from", 0, FLAG_TEXT, "TIME", NULL, "the earliest slot: a day, a time, or a duration ago"},
    {"to", 0, FLAG_TEXT, "TIME", NULL, "the latest; a day counts whole (now)"},
    {"dry-run", 'n', FLAG_SWITCH, NULL, "dry_run", "count the slots, and run none"},
    {0},
};

struct waiting {
    int64_t began_us, pause_ms;
};

/* False, having said so, if the command is to wait no longer. */
static bool pause_a_while(struct cli *cli, struct waiting *waiting)
{
    int64_t waited_ms = (timestamp_monotonic_us() - waiting->began_us) / US_PER_MS;
    waiting->pause_ms = backoff_next_ms(waiting->pause_ms, POLL_FIRST_MS, POLL_MAX_MS);
    cli_sleep(cli, -1, (int)waiting->pause_ms);
    if (!cli_is_leaving(cli) && waited_ms < args_number(cli->args, "wait-timeout", INT64_MAX)) {
        return true;
    }
    say("no longer waiting; what is queued will still run.");
    say_more("To look: %s", cli_command_text(cli, "schedule show", cli->args->operands[0]));
    return false;
}

static void print_slot(struct cli *cli, struct json slot)
{
    print_line(COLOUR_NONE, "The slot %s is %s. For its outcome: %s",
               json_get_text(&cli->arena, slot, "slot"), json_get_text(&cli->arena, slot, "state"),
               cli_command_text(cli, "schedule show", cli->args->operands[0]));
}

static enum exit_code run(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct waiting waiting = {timestamp_monotonic_us()};
    struct json slot;
    char id[ID_TEXT_SIZE];
    json_put_string(&params, "name", cli->args->operands[0]);
    json_put_string(&params, "request_id", id_format(id_new(), id));
    json_end_object(&params);
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    do {
        if (!cli_perform(cli, (struct call){"schedule_run", params.data}, &slot)) {
            return cli_fail(cli);
        }
        if (args_has(cli->args, "detach")) {
            cli_print(cli, slot, print_slot);
            return EXIT_OK;
        }
    } while (json_has_text(slot, "state", "queued") && pause_a_while(cli, &waiting));
    if (json_has_text(slot, "state", "skipped")) {
        say("the slot did not run: %s", schedule_view_reason(&cli->arena, slot));
        return EXIT_NO_EFFECT;
    }
    if (!json_has(slot, "key")) {
        return EXIT_UNKNOWN;
    }
    struct follow follow = {json_get_text(&cli->arena, slot, "key"),
                            .timeout_ms = args_number(cli->args, "wait-timeout", -1)};
    return follow_wait(cli, &follow) ? follow_conclude(cli, &follow) : follow_fail(cli, &follow);
}

static int64_t count_of(struct json answer, const char *state)
{
    return json_get_integer(json_member(answer, "counts"), state);
}

static const char *counts_text(struct arena *arena, struct json answer)
{
    static const char *const states[][2] = {
        {"succeeded", "succeeded"},   {"failed", "failed"},
        {"running", "running"},       {"queued", "queued"},
        {"missing", "without a run"}, {"forgotten", "no longer on record"},
        {"partial", "partly covered"}};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (count_of(answer, states[i][0]) > 0) {
            text = arena_format(arena, "%s%s%" PRId64 " %s", text, *text ? ", " : "",
                                count_of(answer, states[i][0]), states[i][1]);
        }
    }
    return text;
}

static void print_counts(struct cli *cli, struct json answer)
{
    struct arena *arena = &cli->arena;
    print_line(COLOUR_NONE, "Slots from %s to %s: %s.",
               time_text(arena, json_get_time_us(answer, "from")),
               time_text(arena, json_get_time_us(answer, "to")), counts_text(arena, answer));
    if (!args_has(cli->args, "dry-run")) {
        print_line(COLOUR_NONE, "This command queued %" PRId64 " of them.",
                   json_get_integer(answer, "added"));
    }
}

static bool is_going_on(struct json answer)
{
    return count_of(answer, "running") > 0 ||
           (count_of(answer, "queued") > 0 && !json_get_flag(answer, "paused"));
}

/* The answer keeps the `added` of the first. */
static bool count_again(struct cli *cli, struct json *answer)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    CLEANUP(buffer_free) struct buffer merged = cli_params(NULL);
    struct json counted;
    json_put_string(&params, "name", cli->args->operands[0]);
    json_put_value(&params, "from", json_member(*answer, "from"));
    json_put_value(&params, "to", json_member(*answer, "to"));
    json_put_boolean(&params, "dry_run", true);
    if (!cli_call(cli, "schedule_backfill", &params, &counted)) {
        return false;
    }
    json_put_value(&merged, "added", json_member(*answer, "added"));
    json_copy_members(&merged, counted, json_trusted("{\"added\":0}"));
    json_end_object(&merged);
    *answer = json_trusted(arena_string(&cli->arena, merged.data));
    return true;
}

static void tell_of_gaps(struct arena *arena, struct json answer)
{
    struct json_cursor gaps = json_get_items(answer, "gaps");
    size_t count = 0;
    say("a slot is not run if a part of its period has a run at other times. No run covers:");
    for (struct json gap; json_next_item(&gaps, &gap);) {
        if (++count <= GAPS_SHOWN) {
            say_more("  %s to %s", time_text(arena, json_get_time_us(gap, "from")),
                     time_text(arena, json_get_time_us(gap, "to")));
        }
    }
    if (count > GAPS_SHOWN) {
        say_more("  and %zu more, which --json lists", count - GAPS_SHOWN);
    }
    say_more("If the work needs these times, run it for them with `settle run`.");
}

static enum exit_code conclude_backfill(struct cli *cli, struct json answer, bool waits)
{
    const char *name = cli->args->operands[0];
    cli_print(cli, answer, print_counts);
    if (count_of(answer, "queued") > 0 && json_get_flag(answer, "paused")) {
        say("the schedule is paused, and its queue waits for: %s",
            cli_command_text(cli, "schedule resume", name));
    }
    int64_t partial = count_of(answer, "partial");
    int64_t lacking = count_of(answer, "failed") + count_of(answer, "missing");
    if (partial > 0) {
        tell_of_gaps(&cli->arena, answer);
    }
    if (!waits) {
        return partial > 0 && !args_has(cli->args, "dry-run") ? EXIT_EFFECT_REMAINS : EXIT_OK;
    }
    if (count_of(answer, "queued") + count_of(answer, "running") > 0) {
        return EXIT_UNKNOWN;
    }
    if (lacking + partial + count_of(answer, "forgotten") == 0) {
        return EXIT_OK;
    }
    if (lacking > 0) {
        say("`settle retry KEY` runs a failed slot again. For the keys and the reasons: %s",
            cli_command_text(cli, "schedule show", name));
    }
    return count_of(answer, "failed") + count_of(answer, "succeeded") + partial > 0
               ? EXIT_EFFECT_REMAINS
               : EXIT_NO_EFFECT;
}

static enum exit_code backfill(struct cli *cli)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct waiting waiting = {timestamp_monotonic_us()};
    struct json schedule, answer;
    struct error error;
    if (!args_has(cli->args, "from")) {
        return refuse("give --from TIME");
    }
    json_put_string(&params, "name", cli->args->operands[0]);
    if (!cli_perform(cli,
                     (struct call){"schedule_show", arena_format(&cli->arena, "%s}", params.data)},
                     &schedule)) {
        return cli_fail(cli);
    }
    schedule_view_take_zone(&cli->arena, schedule);
    args_put_fields(cli->args, backfill_flags, &params);
    if (!schedule_time_put(cli, schedule, "from", false, &params, &error) ||
        !schedule_time_put(cli, schedule, "to", true, &params, &error)) {
        return refuse("%s", error.message);
    }
    cli_catch_interrupts(cli, INTERRUPT_LEAVES);
    if (!cli_call(cli, "schedule_backfill", &params, &answer)) {
        return cli_fail(cli);
    }
    bool waits = !args_has(cli->args, "detach") && !args_has(cli->args, "dry-run");
    while (waits && is_going_on(answer) && pause_a_while(cli, &waiting)) {
        if (!count_again(cli, &answer)) {
            cli_fail(cli);
            return EXIT_UNKNOWN;
        }
        if (is_terminal(stderr) && !args_has(cli->args, "quiet")) {
            say_status(counts_text(&cli->arena, answer));
        }
    }
    return conclude_backfill(cli, answer, waits);
}

const struct command command_schedule_run = {
    .name = "schedule run",
    .summary = "run its work now, also if it is paused",
    .usage = "NAME [OPTION...]",
    .description =
        "Makes a slot of this moment, waits for its run, and exits as `settle run` does. It\n"
        "is the $previous_slot of the next. Ctrl-C ends only the wait.",
    .examples = "  settle schedule run rollup",
    .sections =
        (const struct flag_section[]){
            {"Options", detach_flags}, {NULL, follow_flags}, {NULL, view_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .reconnects = true,
    .run = run,
};

const struct command command_schedule_backfill = {
    .name = "schedule backfill",
    .summary = "run the past slots that have had no run",
    .usage = "NAME --from TIME [--to TIME] [OPTION...]",
    .description =
        "Queues them, oldest first, and waits. Exits 0 if every slot of the range has\n"
        "succeeded. A TIME without an offset is in the schedule's zone. Ctrl-C ends only the\n"
        "wait; `settle schedule pause --discard` empties the queue.",
    .examples = "  settle schedule backfill rollup --from 2026-03-01 --to 2026-03-07",
    .sections =
        (const struct flag_section[]){
            {"Options", backfill_flags}, {NULL, detach_flags}, {NULL, follow_flags}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .reconnects = true,
    .run = backfill,
};

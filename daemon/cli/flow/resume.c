#include "cli/flow/resume.h"

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/compose/run_input.h"
#include "json/write.h"

const struct flag limit_flags[] = {
    {"concurrency", 'j', FLAG_COUNT, "N", "concurrency", "most jobs running at once from now on"},
    {"rate", 0, FLAG_NUMBER, "N", "rate", "most job starts a second from now on"},
    {0},
};

bool resume_is_possible(const struct report *report)
{
    return report->decided && !report_went_well(report) && !json_has(report->json, "erased");
}

bool resume_amends(const struct follow *follow)
{
    bool finished = follow->report.settled && report_went_well(&follow->report);
    struct json_cursor names = json_get_items(follow->accepted, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if ((!finished && !json_is_string(name, "statements")) || json_is_string(name, "retain")) {
            return !json_has(follow->accepted, "erased");
        }
    }
    return false;
}

/* Whether the command filled this member of the group in by default, so that it must not be forced
 * on the stored group: the concurrency, and the fields that only a settled group can take. */
static bool is_default(const struct args *args, struct json name, bool settled)
{
    if (args->operand_count > 0 && json_group_is_named(&(struct given){NULL, args->operands[0]})) {
        return false;
    }
    if (json_is_string(name, "concurrency")) {
        return !args_has(args, "concurrency");
    }
    if (json_is_string(name, "in_order")) {
        return !settled && !args_has(args, "in-order") && !args_has(args, "any-order");
    }
    return json_is_string(name, "undo_on") && !settled && !args_has(args, "undo-on");
}

static enum exit_code amend(struct cli *cli, const struct follow *follow, struct json group)
{
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json answer;
    json_put_integer(&params, "limit", 0);
    json_begin_object(&params, "group");
    struct json_cursor members = json_open(group);
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        if (!is_default(cli->args, name, follow->report.settled)) {
            json_put_value(&params, json_string(name, &cli->arena), value);
        }
    }
    json_end_object(&params);
    if (!cli_call(cli, "amend", &params, &answer)) {
        enum exit_code code = cli_fail(cli);
        say_more("\"%s\" was not resumed.", follow->key);
        return code;
    }
    struct json changed = json_member(answer, "differs");
    if (json_count(changed) > 0) {
        say("from now on as this command has them: %s", json_list_text(&cli->arena, changed));
    }
    return EXIT_OK;
}

/* Only `resume` ends a pause, and only it lifts a limit, as -j 0 asks. */
static bool unpause(struct cli *cli, const struct follow *follow)
{
    bool paused = json_get_flag(follow->report.json, "paused");
    bool has_work = !follow->report.settled || resume_is_possible(&follow->report);
    if (!paused && !(has_work && args_number(cli->args, "concurrency", 1) == 0)) {
        return true;
    }
    if (paused) {
        cli->interrupt = INTERRUPT_ABORTS;
    }
    CLEANUP(buffer_free) struct buffer params = cli_params(follow->key);
    struct json answer;
    json_put_integer(&params, "limit", 0);
    args_put_fields(cli->args, limit_flags, &params);
    return cli_call(cli, "resume", &params, &answer);
}

static bool retry(struct cli *cli, struct follow *follow)
{
    const struct report *report = &follow->report;
    if (!resume_is_possible(report) || !report->settled || cli_wants_abort(cli)) {
        return true;
    }
    follow_tell_of_abort(cli, report);
    cli->interrupt = INTERRUPT_ABORTS;
    say("resuming \"%s\": %s %s applied already and will not run again", follow->key,
        counted(&cli->arena, report->applied, "job"), report->applied == 1 ? "is" : "are");
    if (follow_new_round(cli, follow, "retry")) {
        return true;
    }
    if (cli->error.code == ERROR_WRONG_STATE) {
        say("it cannot be resumed: %s", cli->error.message);
    }
    return cli->error.code == ERROR_WRONG_STATE;
}

/* The guards are stored first, so that no job starts without them. */
enum exit_code resume_group(struct cli *cli, struct follow *follow, struct json group)
{
    /* The last round may still be rolling back or undoing. */
    if (resume_is_possible(&follow->report) && !follow->report.settled &&
        !follow_wait(cli, follow)) {
        return follow_fail(cli, follow);
    }
    enum exit_code code = resume_amends(follow) ? amend(cli, follow, group) : EXIT_OK;
    if (code == EXIT_OK && !(unpause(cli, follow) && retry(cli, follow))) {
        return follow_fail(cli, follow);
    }
    return code;
}

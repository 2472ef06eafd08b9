#include "cli/resume.h"

#include "base/memory.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/work.h"
#include "json/write.h"

const struct flag pace_flags[] = {
    {"concurrency", 'j', FLAG_COUNT, "N", "concurrency", "most jobs running at once from now on"},
    {"rate", 0, FLAG_NUMBER, "N", "rate", "most job starts a second from now on"},
    {0},
};

bool resume_is_possible(const struct report *report)
{
    return report->decided && !report_went_well(report) && !member_present(report->json, "erased");
}

bool resume_amends(const struct follow *follow)
{
    bool finished = follow->report.settled && report_went_well(&follow->report);
    struct json_cursor names = member_items(follow->accepted, "differs");
    for (struct json name; json_next_item(&names, &name);) {
        if (!finished || json_is_string(name, "retain")) {
            return !member_present(follow->accepted, "erased");
        }
    }
    return false;
}

/* Whether the command filled this member of the group in by default, so that it must not be forced
 * on the stored group: the concurrency, and the fields that only a settled group can take. */
static bool is_default(const struct args *args, struct json name, bool settled)
{
    if (args->operand_count > 0 && work_is_document(&(struct given){NULL, args->operands[0]})) {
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

static enum exit_code amend(struct session *session, const struct follow *follow, struct json group)
{
    CLEANUP(buffer_free) struct buffer params = session_params(NULL);
    struct json answer;
    json_put_integer(&params, "limit", 0);
    json_begin_object(&params, "group");
    struct json_cursor members = json_open(group);
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        if (!is_default(session->args, name, follow->report.settled)) {
            json_put_value(&params, json_string(name, &session->arena), value);
        }
    }
    json_end_object(&params);
    if (!session_call(session, "amend", &params, &answer)) {
        enum exit_code code = session_fail(session);
        say_more("\"%s\" was not resumed.", follow->key);
        return code;
    }
    struct json changed = json_member(answer, "differs");
    if (json_count(changed) > 0) {
        say("from now on as this command has them: %s", value_list(&session->arena, changed));
    }
    return EXIT_OK;
}

/* Only `resume` ends a pause, and only it lifts a limit, as -j 0 asks. */
static bool unpause(struct session *session, const struct follow *follow)
{
    bool paused = member_true(follow->report.json, "paused");
    bool has_work = !follow->report.settled || resume_is_possible(&follow->report);
    if (!paused && !(has_work && args_number(session->args, "concurrency", 1) == 0)) {
        return true;
    }
    if (paused) {
        session->interrupt = INTERRUPT_ABORTS;
    }
    CLEANUP(buffer_free) struct buffer params = session_params(follow->key);
    struct json answer;
    json_put_integer(&params, "limit", 0);
    args_put_fields(session->args, pace_flags, &params);
    return session_call(session, "resume", &params, &answer);
}

static bool retry(struct session *session, struct follow *follow)
{
    const struct report *report = &follow->report;
    if (!resume_is_possible(report) || !report->settled || session->abort_asked_at_us != 0) {
        return true;
    }
    follow_tell_of_abort(session, report);
    session->interrupt = INTERRUPT_ABORTS;
    say("resuming \"%s\": %s %s applied already and will not run again", follow->key,
        counted(&session->arena, report->applied, "job"), report->applied == 1 ? "is" : "are");
    if (follow_new_round(session, follow, "retry")) {
        return true;
    }
    if (session->error.code == ERROR_WRONG_STATE) {
        say("it cannot be resumed: %s", session->error.message);
    }
    return session->error.code == ERROR_WRONG_STATE;
}

/* The guards are stored first, so that no job starts without them. */
enum exit_code resume_group(struct session *session, struct follow *follow, struct json group)
{
    /* The last round may still be rolling back or undoing. */
    if (resume_is_possible(&follow->report) && !follow->report.settled &&
        !follow_wait(session, follow)) {
        return follow_fail(session, follow);
    }
    enum exit_code code = resume_amends(follow) ? amend(session, follow, group) : EXIT_OK;
    if (code == EXIT_OK && !(unpause(session, follow) && retry(session, follow))) {
        return follow_fail(session, follow);
    }
    return code;
}

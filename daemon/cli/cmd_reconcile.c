#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/member.h"
#include "cli/table.h"
#include "json/write.h"

enum {
    IDS_PER_CALL = 1000
};

enum list {
    JOBS,
    NOT_FOUND,
    UNREACHABLE,
    DISCREPANCIES,
    LIST_COUNT
};

static const char *const list_names[LIST_COUNT] = {"jobs", "not_found", "unreachable",
                                                   "discrepancies"};

static const struct flag flags[] = {
    {"audit", 0, FLAG_SWITCH, NULL, NULL, "audit everything, and do not read standard input"},
    {0},
};

/* The answers of several calls, gathered into one. */
struct inquiry {
    struct session *session;
    struct buffer ids; /* the items of the next call's array */
    size_t pending_count, asked_count;
    struct buffer lists[LIST_COUNT]; /* items, likewise */
    struct json retained_since;
    bool truncated;
};

static void inquiry_free(struct inquiry *inquiry)
{
    buffer_free(&inquiry->ids);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        buffer_free(&inquiry->lists[i]);
    }
}

static bool ask(struct inquiry *inquiry)
{
    CLEANUP(memory_release)
    char *params = inquiry->pending_count > 0
                       ? memory_format("{\"correlation_ids\":[%s]}", inquiry->ids.data)
                       : memory_string("{}");
    struct json answer;
    if (!session_perform(inquiry->session, (struct call){"reconcile", params, .unbounded = true},
                         &inquiry->session->arena, &answer)) {
        return false;
    }
    for (size_t i = 0; i < LIST_COUNT; i++) {
        struct buffer *list = &inquiry->lists[i];
        struct json_cursor items = member_items(answer, list_names[i]);
        for (struct json item; json_next_item(&items, &item);) {
            if (i != UNREACHABLE ||
                !memmem(buffer_text(list), list->length, item.text, item.length)) {
                json_put_value(list, NULL, item);
            }
        }
    }
    inquiry->retained_since = json_member(answer, "retained_since");
    inquiry->truncated |= member_true(answer, "truncated");
    inquiry->asked_count += inquiry->pending_count;
    inquiry->pending_count = 0;
    buffer_free(&inquiry->ids);
    return true;
}

static bool add_id(struct inquiry *inquiry, const char *id)
{
    json_put_string(&inquiry->ids, NULL, id);
    return ++inquiry->pending_count < IDS_PER_CALL || ask(inquiry);
}

static bool add_ids_from_input(struct inquiry *inquiry)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    bool going = input_read(inquiry->session->args, "-", &text, &inquiry->session->error);
    for (char *rest = text.data; going && rest;) {
        const char *id = input_trim(strsep(&rest, "\n"));
        going = !*id || add_id(inquiry, id);
    }
    return going;
}

static bool inquire(struct inquiry *inquiry)
{
    const struct args *args = inquiry->session->args;
    bool going = true;
    if (args->operand_count == 0 && !args_has(args, "audit") && !isatty(STDIN_FILENO)) {
        going = add_ids_from_input(inquiry);
    }
    for (size_t i = 0; going && i < args->operand_count; i++) {
        going = strcmp(args->operands[i], "-") == 0 ? add_ids_from_input(inquiry)
                                                    : add_id(inquiry, args->operands[i]);
    }
    if (going && inquiry->pending_count + inquiry->asked_count == 0 && args->operand_count > 0) {
        return error_set(&inquiry->session->error, ERROR_INVALID, "standard input has no ids");
    }
    return going && ((inquiry->pending_count == 0 && inquiry->asked_count > 0) || ask(inquiry));
}

static void print_jobs(struct arena *arena, struct json answer)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "ID KEY TARGET STATE EFFECT COMMITTED UNDONE PARAMS NAME");
    struct json_cursor jobs = member_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job);) {
        table_text(&table, member_text(arena, job, "correlation_id"));
        table_text(&table, member_text(arena, job, "key"));
        table_text(&table,
                   member_is(job, "target", "default") ? "" : member_text(arena, job, "target"));
        table_word(&table, member_text(arena, job, "state"));
        table_word(&table, member_text(arena, job, "effect"));
        table_text(&table, member_text(arena, job, "committed_at"));
        table_text(&table, member_text(arena, job, "undone_at"));
        table_text(&table, json_count(json_member(job, "params")) > 0
                               ? member_text(arena, job, "params")
                               : "");
        table_text(&table, member_text(arena, job, "name"));
    }
    table_print(&table, "");
}

static void print_discrepancies(struct arena *arena, struct json answer)
{
    static const char *const members[] = {"key", "correlation_id", "target",
                                          "job", "count",          "message"};
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "DISCREPANCY KEY ID TARGET JOB COUNT DETAIL");
    struct json_cursor items = member_items(answer, "discrepancies");
    for (struct json item; json_next_item(&items, &item);) {
        table_cell(&table, COLOUR_RED, member_text(arena, item, "code"));
        for (size_t i = 0; i < COUNT_OF(members); i++) {
            table_text(&table, member_text(arena, item, members[i]));
        }
    }
    table_print(&table, "");
}

static void print_gaps(struct arena *arena, struct json answer)
{
    struct json_cursor items = member_items(answer, "not_found");
    for (struct json id; json_next_item(&items, &id);) {
        print_line(COLOUR_YELLOW, "Not found: %s", value_text(arena, id));
    }
    if (json_count(json_member(answer, "not_found")) > 0) {
        const char *since = time_text(arena, member_time_us(answer, "retained_since"));
        print_line(COLOUR_NONE,
                   "That says nothing of its effects: the id may be mistyped, someone else's, "
                   "or past its retention.");
        print_line(COLOUR_NONE, "If it is a group's key, use `settle status KEY`.");
        if (*since) {
            print_line(COLOUR_NONE, "Records go back to %s.", since);
        }
    }
    items = member_items(answer, "unreachable");
    for (struct json item; json_next_item(&items, &item);) {
        print_line(COLOUR_RED, "Target %s is out of reach, so its journal was not read: %s",
                   member_text(arena, item, "target"), member_text(arena, item, "message"));
    }
    if (member_true(answer, "truncated")) {
        print_line(COLOUR_YELLOW, "These lists are not complete: an answer holds no more. "
                                  "`settle status KEY` counts all of a group's jobs.");
    }
}

static const char *describe_jobs(struct arena *arena, struct json answer)
{
    int64_t total = 0;
    int64_t applied = 0;
    int64_t unknown = 0;
    int64_t unended = 0;
    struct json_cursor jobs = member_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job); total++) {
        applied += member_is(job, "effect", "applied");
        unknown += member_is(job, "effect", "unknown");
        unended += member_is(job, "state", "waiting") || member_is(job, "state", "running");
    }
    return arena_format(
        arena, "%s %s, %" PRId64 " of them recorded as applied%s%s",
        member_true(answer, "truncated") ? "Listed only" : "Found", counted(arena, total, "job"),
        applied,
        unknown ? arena_format(arena, ", %" PRId64 " with an unknown effect", unknown) : "",
        unended ? arena_format(arena, ", %" PRId64 " not yet ended", unended) : "");
}

static void print_answer(const struct inquiry *inquiry, struct json answer)
{
    struct arena *arena = &inquiry->session->arena;
    size_t found = json_count(json_member(answer, "discrepancies"));
    const char *discrepancies =
        found == 0 ? "no discrepancy"
                   : arena_format(arena, "%zu discrepanc%s", found, found == 1 ? "y" : "ies");
    const char *scope =
        inquiry->lists[UNREACHABLE].length > 0 ? " on the targets that answered" : "";
    print_jobs(arena, answer);
    print_discrepancies(arena, answer);
    print_gaps(arena, answer);
    if (inquiry->asked_count == 0) {
        print_line(COLOUR_BOLD, "No ids were given, so all retained groups were audited: %s%s.",
                   discrepancies, scope);
        return;
    }
    if (json_count(json_member(answer, "not_found")) < inquiry->asked_count) {
        print_line(COLOUR_BOLD, "%s; %s%s.", describe_jobs(arena, answer), discrepancies, scope);
    }
}

static enum exit_code run(struct session *session)
{
    CLEANUP(inquiry_free) struct inquiry inquiry = {session};
    CLEANUP(buffer_free) struct buffer answer = {0};
    if (args_has(session->args, "audit") && session->args->operand_count > 0) {
        say("give ids or --audit, not both");
        return EXIT_USAGE;
    }
    if (!inquire(&inquiry)) {
        return session_fail(session);
    }
    json_begin_object(&answer, NULL);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        json_begin_array(&answer, list_names[i]);
        buffer_add_string(&answer, buffer_text(&inquiry.lists[i]));
        json_end_array(&answer);
    }
    json_put_value(&answer, "retained_since", inquiry.retained_since);
    json_put_boolean(&answer, "truncated", inquiry.truncated);
    json_end_object(&answer);
    if (args_has(session->args, "json")) {
        print_json(json_trusted(answer.data));
    } else {
        print_answer(&inquiry, json_trusted(answer.data));
    }
    if (inquiry.lists[DISCREPANCIES].length > 0) {
        return EXIT_AMISS;
    }
    if (inquiry.lists[UNREACHABLE].length > 0) {
        return EXIT_UNKNOWN;
    }
    return inquiry.lists[NOT_FOUND].length > 0 ? EXIT_AMISS : EXIT_OK;
}

const struct command command_reconcile = {
    .name = "reconcile",
    .summary = "find what a request id applied, or audit the journals",
    .usage = "[CORRELATION_ID... | - | --audit]",
    .description =
        "Reads from each target's journal what was applied, with which parameters, and when. Ids\n"
        "come from the arguments or, one a line, from standard input. Without ids it audits all\n"
        "retained groups against the journals. Exits 1 on a discrepancy or an id that is not\n"
        "found, and 5 if a target is out of reach.",
    .examples = "  settle reconcile req-7f3a\n"
                "  grep -o 'req-[0-9a-f]*' errors.log | settle reconcile -",
    .sections = (const struct flag_section[]){{"Options", flags}, {NULL, input_flags}, {0}},
    .operands_max = OPERANDS_ANY,
    .run = run,
};

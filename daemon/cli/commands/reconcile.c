#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/commands/command.h"
#include "cli/render/table.h"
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
struct gathered {
    struct cli *cli;
    struct buffer ids; /* the items of the next call's array */
    size_t pending_count, asked_count;
    struct buffer lists[LIST_COUNT]; /* items, likewise */
    struct json retained_since;
    bool truncated;
};

static void gathered_free(struct gathered *gathered)
{
    buffer_free(&gathered->ids);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        buffer_free(&gathered->lists[i]);
    }
}

static bool ask(struct gathered *gathered)
{
    CLEANUP(memory_release)
    char *params = gathered->pending_count > 0
                       ? memory_format("{\"correlation_ids\":[%s]}", gathered->ids.data)
                       : memory_string("{}");
    struct json answer;
    if (!cli_perform(gathered->cli, (struct call){"reconcile", params, .unbounded = true},
                     &answer)) {
        return false;
    }
    for (size_t i = 0; i < LIST_COUNT; i++) {
        struct buffer *list = &gathered->lists[i];
        struct json_cursor items = json_get_items(answer, list_names[i]);
        for (struct json item; json_next_item(&items, &item);) {
            if (i != UNREACHABLE ||
                !memmem(buffer_text(list), list->length, item.text, item.length)) {
                json_put_value(list, NULL, item);
            }
        }
    }
    gathered->retained_since = json_member(answer, "retained_since");
    gathered->truncated |= json_get_flag(answer, "truncated");
    gathered->asked_count += gathered->pending_count;
    gathered->pending_count = 0;
    buffer_free(&gathered->ids);
    return true;
}

static bool add_id(struct gathered *gathered, const char *id)
{
    json_put_string(&gathered->ids, NULL, id);
    return ++gathered->pending_count < IDS_PER_CALL || ask(gathered);
}

static bool add_ids_from_input(struct gathered *gathered)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    bool going = input_read(gathered->cli->args, "-", INPUT_TEXT, &text, &gathered->cli->error);
    for (char *rest = text.data; going && rest;) {
        const char *id = input_trim(strsep(&rest, "\n"));
        going = !*id || add_id(gathered, id);
    }
    return going;
}

static bool ask_all(struct gathered *gathered)
{
    const struct args *args = gathered->cli->args;
    bool going = true;
    if (args->operand_count == 0 && !args_has(args, "audit") && !isatty(STDIN_FILENO)) {
        going = add_ids_from_input(gathered);
    }
    for (size_t i = 0; going && i < args->operand_count; i++) {
        going = strcmp(args->operands[i], "-") == 0 ? add_ids_from_input(gathered)
                                                    : add_id(gathered, args->operands[i]);
    }
    if (going && gathered->pending_count + gathered->asked_count == 0 && args->operand_count > 0) {
        return error_set(&gathered->cli->error, ERROR_INVALID, "standard input has no ids");
    }
    return going && ((gathered->pending_count == 0 && gathered->asked_count > 0) || ask(gathered));
}

static void print_jobs(struct arena *arena, struct json answer)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "ID KEY TARGET STATE EFFECT COMMITTED UNDONE PARAMS NAME");
    struct json_cursor jobs = json_get_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job);) {
        table_members(&table, job, "correlation_id key");
        table_text(&table, json_get_unless_default(arena, job, "target"));
        table_word(&table, json_get_text(arena, job, "state"));
        table_word(&table, json_get_text(arena, job, "effect"));
        table_text(&table, precise_time_text(arena, json_get_time_us(job, "committed_at")));
        table_text(&table, precise_time_text(arena, json_get_time_us(job, "undone_at")));
        table_text(&table, json_count(json_member(job, "params")) > 0
                               ? json_get_text(arena, job, "params")
                               : "");
        table_text(&table, json_get_text(arena, job, "name"));
    }
    if (table_print(&table)) {
        print_blank_line();
    }
}

static void print_discrepancies(struct arena *arena, struct json answer)
{
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "DISCREPANCY KEY ID TARGET JOB COUNT DETAIL");
    struct json_cursor items = json_get_items(answer, "discrepancies");
    for (struct json item; json_next_item(&items, &item);) {
        table_cell(&table, COLOUR_RED, json_get_text(arena, item, "code"));
        table_members(&table, item, "key correlation_id target job count message");
    }
    if (table_print(&table)) {
        print_blank_line();
    }
}

static void print_gaps(struct arena *arena, struct json answer)
{
    struct json_cursor items = json_get_items(answer, "not_found");
    for (struct json id; json_next_item(&items, &id);) {
        print_line(COLOUR_YELLOW, "Not found: %s", json_text(arena, id));
    }
    if (json_count(json_member(answer, "not_found")) > 0) {
        const char *since = time_text(arena, json_get_time_us(answer, "retained_since"));
        print_line(COLOUR_NONE,
                   "That says nothing of its effects: the id may be mistyped, someone else's, "
                   "or past its retention.");
        print_line(COLOUR_NONE, "If it is a group's key, use `settle status KEY`.");
        if (*since) {
            print_line(COLOUR_NONE, "Records go back to %s.", since);
        }
    }
    items = json_get_items(answer, "unreachable");
    for (struct json item; json_next_item(&items, &item);) {
        print_line(COLOUR_RED, "Target %s is out of reach, so its journal was not read: %s",
                   json_get_text(arena, item, "target"), json_get_text(arena, item, "message"));
    }
    if (json_get_flag(answer, "truncated")) {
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
    struct json_cursor jobs = json_get_items(answer, "jobs");
    for (struct json job; json_next_item(&jobs, &job); total++) {
        applied += json_has_text(job, "effect", "applied");
        unknown += json_has_text(job, "effect", "unknown");
        unended += json_has_text(job, "state", "waiting") || json_has_text(job, "state", "running");
    }
    return arena_format(
        arena, "%s %s, %" PRId64 " of them recorded as applied%s%s",
        json_get_flag(answer, "truncated") ? "Listed only" : "Found", counted(arena, total, "job"),
        applied,
        unknown ? arena_format(arena, ", %" PRId64 " with an unknown effect", unknown) : "",
        unended ? arena_format(arena, ", %" PRId64 " not yet ended", unended) : "");
}

static void print_answer(struct arena *arena, struct json answer, size_t id_count)
{
    size_t found = json_count(json_member(answer, "discrepancies"));
    const char *discrepancies =
        found == 0 ? "no discrepancy"
                   : arena_format(arena, "%zu discrepanc%s", found, found == 1 ? "y" : "ies");
    const char *scope =
        json_count(json_member(answer, "unreachable")) > 0 ? " on the targets that answered" : "";
    print_jobs(arena, answer);
    print_discrepancies(arena, answer);
    print_gaps(arena, answer);
    if (id_count == 0) {
        print_line(COLOUR_BOLD, "No ids were given, so all retained groups were audited: %s%s.",
                   discrepancies, scope);
    } else if (json_count(json_member(answer, "not_found")) < id_count) {
        print_line(COLOUR_BOLD, "%s; %s%s.", describe_jobs(arena, answer), discrepancies, scope);
    }
}

static enum exit_code run(struct cli *cli)
{
    CLEANUP(gathered_free) struct gathered gathered = {cli};
    CLEANUP(buffer_free) struct buffer answer = {0};
    if (args_has(cli->args, "audit") && cli->args->operand_count > 0) {
        return refuse("give ids or --audit, not both");
    }
    if (!ask_all(&gathered)) {
        return cli_fail(cli);
    }
    json_begin_object(&answer, NULL);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        json_begin_array(&answer, list_names[i]);
        buffer_add_string(&answer, buffer_text(&gathered.lists[i]));
        json_end_array(&answer);
    }
    json_put_value(&answer, "retained_since", gathered.retained_since);
    json_put_boolean(&answer, "truncated", gathered.truncated);
    json_end_object(&answer);
    if (args_has(cli->args, "json")) {
        print_json(json_trusted(answer.data));
    } else {
        print_answer(&cli->arena, json_trusted(answer.data), gathered.asked_count);
    }
    if (gathered.lists[DISCREPANCIES].length > 0) {
        return EXIT_DISCREPANCY;
    }
    if (gathered.lists[UNREACHABLE].length > 0) {
        return EXIT_UNKNOWN;
    }
    return gathered.lists[NOT_FOUND].length > 0 ? EXIT_DISCREPANCY : EXIT_OK;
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

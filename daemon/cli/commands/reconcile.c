#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/commands/command.h"
#include "cli/render/reconcile_view.h"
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
        reconcile_view_print(&cli->arena, json_trusted(answer.data), gathered.asked_count);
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

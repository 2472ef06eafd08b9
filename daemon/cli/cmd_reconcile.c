#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/member.h"
#include "cli/output.h"
#include "cli/reconcile_view.h"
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
                         &answer)) {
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
    bool going =
        input_read(inquiry->session->args, "-", INPUT_TEXT, &text, &inquiry->session->error);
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

static enum exit_code run(struct session *session)
{
    CLEANUP(inquiry_free) struct inquiry inquiry = {session};
    CLEANUP(buffer_free) struct buffer answer = {0};
    if (args_has(session->args, "audit") && session->args->operand_count > 0) {
        return refuse("give ids or --audit, not both");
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
        reconcile_view_print(&session->arena, json_trusted(answer.data), inquiry.asked_count);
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

#include "cli/render/check_view.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/base/report.h"

enum {
    TARGETS_NAMED_MAX = 4
};

static bool differs_in_target_only(struct json left, struct json right)
{
    static const char *const names[] = {"entry", "undo",  "parameter_types",
                                        "plan",  "error", "table_rows"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct json one = json_member(left, names[i]);
        struct json other = json_member(right, names[i]);
        if (one.length != other.length ||
            (one.text && memcmp(one.text, other.text, one.length) != 0)) {
            return false;
        }
    }
    return true;
}

static void print_entry(struct arena *arena, struct json entry, const char *targets, int64_t jobs,
                        bool prepared)
{
    const char *name = json_get_text(arena, entry, "name");
    const char *after = json_list_text(arena, json_member(entry, "after"));
    const char *types = json_list_text(arena, json_member(entry, "parameter_types"));
    struct json error = json_member(entry, "error");
    print_line(COLOUR_BOLD, "%s %" PRId64 "%s%s%s: %s on %s",
               json_get_flag(entry, "undo") ? "Undo of entry" : "Entry",
               json_get_integer(entry, "entry"), *name ? " \"" : "", name, *name ? "\"" : "",
               json_has(entry, "jobs") ? counted(arena, jobs, "job") : "its jobs", targets);
    if (json_has(entry, "table_index")) {
        print_line(COLOUR_NONE, "  chunks: by %s, over about %s",
                   json_get_text(arena, entry, "table_index"),
                   counted(arena, json_get_integer(entry, "table_rows"), "row"));
    }
    if (json_has(entry, "query_columns")) {
        print_line(COLOUR_NONE, "  columns of the query, which is not run: %s",
                   json_list_text(arena, json_member(entry, "query_columns")));
    }
    if (*after && !json_get_flag(entry, "undo")) {
        print_line(COLOUR_NONE, "  after: %s", after);
    }
    if (*types) {
        print_line(COLOUR_NONE, "  parameters: %s", types);
    }
    struct json_cursor plan = json_get_items(entry, "plan");
    for (struct json line; json_next_item(&plan, &line);) {
        print_line(COLOUR_NONE, "  %s", json_text(arena, line));
    }
    if (json_has(entry, "error")) {
        print_line(COLOUR_RED, "  error: %s", error_text(arena, error));
    } else if (prepared && !json_has(entry, "plan")) {
        print_line(COLOUR_DIM, "  no plan: only its syntax can be checked");
    }
    if (json_has_text(error, "sqlstate", "25001") && !json_get_flag(entry, "undo")) {
        print_line(COLOUR_NONE, "  hint: to run it outside a transaction, give --no-transaction");
    }
    if (json_has(error, "hint")) {
        print_line(COLOUR_NONE, "  hint: %s", json_get_text(arena, error, "hint"));
    }
}

/* Neighbouring targets that gave the same answer are shown together. */
static void print_entries(struct json answer, bool prepared)
{
    struct json_cursor entries = json_get_items(answer, "entries");
    struct json next;
    for (bool more = json_next_item(&entries, &next); more;) {
        CLEANUP(arena_free) struct arena arena = {0};
        CLEANUP(buffer_free) struct buffer targets = {0};
        struct json first = next;
        int64_t jobs = 0;
        int64_t count = 0;
        const char *last;
        do {
            last = json_get_text(&arena, next, "target");
            if (count++ < TARGETS_NAMED_MAX) {
                buffer_add_format(&targets, "%s%s", targets.length ? ", " : "", last);
            }
            jobs += json_get_integer(next, "jobs");
            more = json_next_item(&entries, &next);
        } while (more && differs_in_target_only(first, next));
        const char *names = buffer_text(&targets);
        if (count > TARGETS_NAMED_MAX) {
            names = arena_format(&arena, "%s, from %s to %s", counted(&arena, count, "target"),
                                 json_get_text(&arena, first, "target"), last);
        }
        print_entry(&arena, first, names, jobs, prepared);
    }
}

struct findings check_view_count(struct json answer)
{
    struct findings findings = {0};
    struct json_cursor entries = json_get_items(answer, "entries");
    for (struct json entry; json_next_item(&entries, &entry);) {
        if (json_has_text(json_member(entry, "error"), "code", "unavailable")) {
            findings.unreachable++;
        } else if (json_has(entry, "error")) {
            findings.faulty++;
        }
    }
    return findings;
}

void check_view_print(struct arena *arena, struct json answer, bool prepared,
                      const char *resume_text)
{
    struct findings findings = check_view_count(answer);
    const char *key = json_get_text(arena, answer, "key");
    print_entries(answer, prepared);
    print_blank_line();
    if (findings.faulty > 0) {
        print_line(COLOUR_RED, "%s could not be prepared or planned.%s",
                   counted(arena, findings.faulty, "statement"),
                   json_count(json_member(answer, "entries")) > 1
                       ? " One that needs what an earlier job creates may work when it runs."
                       : "");
    }
    if (findings.unreachable > 0) {
        print_line(COLOUR_YELLOW, "%s could not be checked: the target is out of reach.",
                   counted(arena, findings.unreachable, "statement"));
    }
    if (json_get_flag(answer, "truncated")) {
        print_line(COLOUR_YELLOW, "One answer holds no more, so later entries were not prepared.");
    }
    if (resume_text) {
        print_line(COLOUR_YELLOW, "The key \"%s\" already has this work.%s", key, resume_text);
    } else if (json_has_text(answer, "existing", "same")) {
        print_line(COLOUR_YELLOW,
                   "The key \"%s\" already has this work: running it would be a replay.", key);
    } else if (json_has_text(answer, "existing", "conflict")) {
        print_line(COLOUR_RED, "Running it would be refused: %s",
                   conflict_text(arena, key, json_get_text(arena, answer, "conflict")));
    }
    const char *jobs = counted(arena, json_get_integer(answer, "total"), "job");
    print_line(COLOUR_BOLD, "Dry run: the group %s. Nothing was run.",
               json_has(answer, "total") ? arena_format(arena, "has %s", jobs)
                                         : "finds its jobs as it runs");
}

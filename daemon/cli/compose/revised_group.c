#include "cli/compose/revised_group.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/base/input.h"
#include "cli/base/json_get.h"
#include "cli/compose/group_flags.h"
#include "cli/compose/map_source.h"
#include "cli/compose/new_statement.h"
#include "model/work_settings.h"
#include "json/write.h"

/* Each names, as an object, the members that are not copied. */
#define GROUP_GUARDS                                                                               \
    "{\"key\":0,\"jobs\":0,\"deadline\":0,\"concurrency\":0,\"rate\":0,\"hold_while\":0,"          \
    "\"max_wal_rate\":0,\"max_failures\":0,\"in_order\":0,\"undo_on\":0,\"run_at\":0,\"retain\":"  \
    "0}"
#define ENTRY_REWRITTEN                                                                            \
    "{\"sql\":0,\"script\":0,\"call\":0,\"file\":0,\"line\":0,\"undo\":0,\"timeout\":0,"           \
    "\"retry\":0,\"batch\":0,\"expect_rows\":0,\"settings\":0,\"table\":0,\"repeat\":0}"

const struct flag revision_flags[] = {
    {"command", 'c', FLAG_TEXT, "SQL", NULL, "the statement for the jobs that have yet to run"},
    {"file", 'f', FLAG_TEXT, "FILE", NULL, "the same from a file"},
    {"call", 0, FLAG_TEXT, "NAME", NULL, "the same as a named statement"},
    {"job", 0, FLAG_TEXT, "INDEX|NAME", NULL,
     "in a group of several statements, change only the one that this job runs"},
    {"batch", 0, FLAG_SIZE, "N|auto", "batch", "let up to N jobs share a transaction"},
    {0},
};

/* What an entry runs now: objects that have the members of its statement, and of its undo. */
struct current {
    struct json run, undo;
};

static struct current *current_entries(struct arena *arena, struct json shown, size_t count)
{
    struct current *entries = arena_array(arena, count, sizeof *entries);
    struct json_cursor items = json_get_items(json_member(shown, "group"), "jobs");
    for (size_t i = 0; i < count && json_next_item(&items, &entries[i].run); i++) {
        entries[i].undo = json_member(entries[i].run, "undo");
    }
    struct json_cursor amendments = json_get_items(shown, "amendments");
    for (struct json amendment, change; json_next_item(&amendments, &amendment);) {
        for (items = json_get_items(amendment, "statements"); json_next_item(&items, &change);) {
            size_t index = (size_t)json_get_integer(change, "entry");
            if (index >= count) {
                continue;
            }
            struct current *entry = &entries[index];
            if (json_has(change, "sql") || json_has(change, "script") || json_has(change, "call")) {
                entry->run = change;
            }
            entry->undo = json_has(change, "undo") ? json_member(change, "undo") : entry->undo;
        }
    }
    return entries;
}

static int64_t entry_of_job(struct json shown, const char *job)
{
    struct json_cursor entries = json_get_items(json_member(shown, "group"), "jobs");
    struct json_cursor bindings = json_get_items(shown, "entries");
    struct json entry, bound;
    int64_t index;
    int64_t found = -1;
    if (!integer_parse(job, &index)) {
        index = -1;
    }
    for (int64_t i = 0; json_next_item(&entries, &entry) && json_next_item(&bindings, &bound);
         i++) {
        int64_t place = index - json_get_integer(bound, "first_job");
        int64_t jobs = json_get_integer(bound, "row_count") *
                       (int64_t)json_count(json_member(bound, "targets"));
        if (place >= 0 && (place < jobs || json_count(json_member(shown, "entries")) == 1)) {
            return i;
        }
        found = json_has_text(entry, "name", job) ? i : found;
    }
    return found;
}

/* Sets `entry` to -1 if the command is for all entries. */
static bool choose_entry(const struct args *args, struct json shown, int64_t *entry,
                         struct error *error)
{
    const char *job = args_text(args, "job");
    size_t count = json_count(json_member(shown, "entries"));
    *entry = job ? entry_of_job(shown, job) : count == 1 ? 0 : -1;
    if (job && *entry < 0) {
        return error_set(error, ERROR_INVALID, "--job: no job has the index or the name \"%s\"",
                         job);
    }
    return *entry >= 0 || !new_statement_is_given(args) ||
           error_set(error, ERROR_INVALID,
                     "the group has %zu statements; say which with --job, by the index or the name "
                     "of a job that runs it",
                     count);
}

static void put_settings(struct buffer *out, struct json own, struct json given)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json_cursor members = json_open(own);
    json_begin_object(out, "settings");
    for (struct json name, value; json_next_member(&members, &name, &value);) {
        const char *text = json_string(name, &arena);
        if (!setting_only_tunes(text) && !json_has(given, text)) {
            json_put_value(out, text, value);
        }
    }
    json_copy_members(out, given, (struct json){0});
    json_end_object(out);
}

static bool put_source(const struct args *args, struct json entry, const char *name,
                       const struct flag *flags, struct buffer *out, struct error *error)
{
    if (!json_has(entry, name)) {
        return !args_any_of(args, flags) ||
               error_set(error, ERROR_INVALID,
                         "--%s is for a group with a \"%s\", and this has none", flags->name, name);
    }
    json_begin_object(out, name);
    json_copy_members(out, json_member(entry, name),
                      json_trusted("{\"chunk\":0,\"max_passes\":0}"));
    args_put_fields(args, flags, out);
    json_end_object(out);
    return true;
}

/* `args` are empty for an entry that the command leaves alone. */
static bool put_entry(struct cli *cli, const struct args *args, struct json entry,
                      struct current current, struct buffer *out, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    json_begin_object(&text, NULL);
    group_put_job_fields(args, &text);
    args_put_fields(args, revision_flags, &text);
    json_end_object(&text);
    struct json guards = json_trusted(text.data);
    json_begin_object(out, NULL);
    json_copy_members(out, entry, json_trusted(ENTRY_REWRITTEN));
    json_copy_members(out, guards, json_trusted("{\"settings\":0}"));
    put_settings(out, json_member(entry, "settings"), json_member(guards, "settings"));
    bool put = put_source(args, entry, "table", chunk_flags, out, error) &&
               put_source(args, entry, "repeat", repeat_flags, out, error) &&
               new_statement_put(args, &cli->arena, entry, current.run, current.undo, out, error);
    json_end_object(out);
    return put;
}

bool revised_group_put(struct cli *cli, struct json shown, struct buffer *out, int64_t *entry,
                       struct error *error)
{
    static const struct args no_args;
    const struct args *args = cli->args;
    struct json group = json_member(shown, "group");
    const char *run_at = args_text(args, "run-at");
    char now[TIMESTAMP_TEXT_SIZE];
    int64_t chosen;
    if (!group_check_flags(args, error) || !choose_entry(args, shown, &chosen, error)) {
        return false;
    }
    json_begin_object(out, NULL);
    json_copy_members(out, group, json_trusted(GROUP_GUARDS));
    json_put_string(out, "key", args->operands[0]);
    group_put_guards(args, (struct group_order){0}, out);
    json_put_if_given(
        out, "run_at",
        run_at && strcmp(run_at, "now") == 0 ? timestamp_format(timestamp_now_us(), now) : run_at);
    json_begin_array(out, "jobs");
    struct current *current =
        current_entries(&cli->arena, shown, json_count(json_member(group, "jobs")));
    struct json_cursor entries = json_get_items(group, "jobs");
    struct json item;
    for (int64_t i = 0; json_next_item(&entries, &item); i++) {
        if (!put_entry(cli, chosen < 0 || chosen == i ? args : &no_args, item, current[i], out,
                       error)) {
            return false;
        }
    }
    json_end_array(out);
    json_end_object(out);
    *entry = new_statement_is_given(args) ? chosen : -1;
    return true;
}

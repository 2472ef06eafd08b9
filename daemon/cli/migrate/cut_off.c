/* A statement that was begun without a transaction and not seen to end well. Only the user can say
 * what it did, but an index that it builds shows much of it. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"
#include "cli/base/format.h"
#include "cli/base/json_get.h"
#include "cli/base/report.h"
#include "cli/migrate/parts.h"
#include "cli/migrate/tenant.h"
#include "json/write.h"

struct evidence {
    struct buffer note;        /* a sentence for each index */
    struct buffer drops;       /* a line for each invalid one that the statement may have left */
    bool is_valid, is_invalid; /* the index that it names */
    const char *only_answer;   /* that agrees with those, or NULL */
};

static void evidence_free(struct evidence *evidence)
{
    buffer_free(&evidence->note);
    buffer_free(&evidence->drops);
}

static struct json find_started(const struct fleet *fleet, const struct tenant *tenant,
                                const struct migration_file **file)
{
    for (size_t i = 0;
         json_count(json_member(tenant->json, "unfinished")) > 0 && i < fleet->folder.count; i++) {
        struct json unfinished = plan_unfinished(tenant, *file = &fleet->folder.files[i]);
        if (json_has(unfinished, "started")) {
            return unfinished;
        }
    }
    return (struct json){0};
}

/* The effect that its group has for the job, which `settle resolve` may have given it; or empty. */
static const char *effect_in_group(struct cli *cli, struct json started)
{
    struct job_query query = {.offset = json_get_integer(started, "job"), .limit = 1};
    struct json page, job;
    if (!report_fetch_page(cli, json_get_text(&cli->arena, started, "key"), &query, &cli->arena,
                           &page)) {
        return "";
    }
    struct json_cursor jobs = json_get_items(page, "jobs");
    return json_next_item(&jobs, &job) ? json_get_text(&cli->arena, job, "effect") : "";
}

static void gather(struct arena *arena, struct json started, const struct part *part,
                   struct evidence *evidence)
{
    const char *named = json_string(json_member(started, "index"), arena);
    struct json_cursor items = json_get_items(started, "indexes");
    bool builds = strcasestr(part->text, "INDEX") && !part->drops_index;
    for (struct json index; json_next_item(&items, &index);) {
        const char *name = json_get_text(arena, index, "name");
        bool valid = json_get_flag(index, "valid");
        if (named ? !json_get_flag(index, "is_own") : !builds) {
            continue;
        }
        evidence->is_valid |= named && valid;
        evidence->is_invalid |= named && !valid;
        buffer_add_format(&evidence->note, " The index %s is %s.", name,
                          valid ? "valid" : "INVALID");
        if (!valid && !part->drops_index) {
            buffer_add_format(&evidence->drops, "  DROP INDEX CONCURRENTLY %s;\n", name);
        }
    }
    bool exists = evidence->is_valid || evidence->is_invalid;
    if (named && !exists) {
        buffer_add_format(&evidence->note, " There is no index %s.", named);
    } else if (!named && builds && evidence->note.length == 0) {
        buffer_add_string(&evidence->note, " No index is invalid.");
    }
    if (named && (part->drops_index ? exists : !evidence->is_valid)) {
        evidence->only_answer = "none";
    }
}

/* This command again, for the one tenant. */
static const char *command_text(struct cli *cli, const struct tenant *tenant, const char *answer)
{
    static const char *const left_out[] = {
        "target", "schemas",  "resolve",      "status", "dry-run",    "json",    "canary",
        "socket", "database", "max-failures", "url",    "token-file", "ca-file", "plain-http"};
    struct arena *arena = &cli->arena;
    const char *verb = arena_format(arena, "migrate --resolve %s", answer);
    for (size_t i = 0; i < cli->args->given_count; i++) {
        const struct given *given = &cli->args->given[i];
        if (given->flag && word_find(left_out, COUNT_OF(left_out), given->flag->name) < 0) {
            verb = arena_format(arena, "%s --%s%s%s", verb, given->flag->name,
                                given->flag->argument ? " " : "",
                                given->flag->argument ? shell_word(arena, given->value) : "");
        }
    }
    if (args_has(cli->args, "target")) {
        verb = arena_format(arena, "%s --target %s", verb, shell_word(arena, tenant->target));
    }
    CLEANUP(buffer_free) struct buffer glob = {0};
    for (const char *at = tenant->schema; at && *at; at++) {
        buffer_add_format(&glob, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    }
    if (tenant->schema) {
        verb = arena_format(arena, "%s --schemas %s", verb, shell_word(arena, glob.data));
    }
    return cli_command_text(cli, verb, cli->args->operands[0]);
}

static const char *advice_text(struct cli *cli, const struct tenant *tenant,
                               struct evidence *evidence)
{
    struct arena *arena = &cli->arena;
    const char *again = command_text(cli, tenant, "none");
    const char *onward = command_text(cli, tenant, "applied");
    if (evidence->drops.length > 0) {
        return arena_format(
            arena, "Drop what is left of the build, mend the cause, and build it again:\n%s  %s",
            evidence->drops.data, again);
    }
    if (evidence->only_answer) {
        return arena_format(arena, "Mend the cause, and run the statement again:\n  %s", again);
    }
    return arena_format(arena,
                        "If the statement has done its work, go on after it:\n  %s\n"
                        "If it has not, take back any part of it and run it again:\n  %s",
                        onward, again);
}

/* With IF NOT EXISTS, a second build would pass over an invalid index and leave it so. */
static bool agrees(const char *answer, const struct evidence *evidence, const struct part *part)
{
    bool again = text_equal(answer, "none");
    return again ? part->drops_index || !evidence->is_invalid
                 : text_equal(answer, "applied") && !evidence->only_answer;
}

void cut_off_plan(struct fleet *fleet, struct tenant *tenant, bool may_resolve)
{
    struct cli *cli = fleet->cli;
    const struct migration_file *file = NULL;
    struct json unfinished = find_started(fleet, tenant, &file);
    struct json started = json_member(unfinished, "started");
    if (!json_is_given(started) || json_get_flag(started, "running")) {
        return;
    }
    CLEANUP(evidence_free) struct evidence evidence = {0};
    size_t done = json_count(json_member(unfinished, "parts"));
    struct parts parts;
    parts_read(&(struct parts_request){cli->args, file, tenant->schema, true}, &cli->arena, &parts);
    struct part part = done < parts.count ? parts.items[done] : part_empty();
    gather(&cli->arena, started, &part, &evidence);
    const char *effect = effect_in_group(cli, started);
    const char *answer = args_text(cli->args, "resolve");
    answer = answer && may_resolve ? answer : effect;
    if (agrees(answer, &evidence, &part)) {
        tenant->resolution = answer;
        return;
    }
    tenant->state = TENANT_CUT_OFF;
    if (may_resolve && args_has(cli->args, "resolve")) {
        tenant->problem = arena_format(
            &cli->arena, "%s:%zu: --resolve %s is refused, since the index shows otherwise",
            file->name, part.line, answer);
    }
    if (!tenant->problem) {
        tenant->problem =
            arena_format(&cli->arena, "%s:%zu has no transaction, and has failed or was cut off",
                         file->name, part.line);
    }
    tenant->index_note =
        evidence.note.length > 0 ? arena_string(&cli->arena, evidence.note.data + 1) : NULL;
    tenant->advice = advice_text(cli, tenant, &evidence);
}

/* It may be in another home, or somebody else's. The history does not depend on it. */
void cut_off_tell_group(struct fleet *fleet, const struct tenant *tenant)
{
    struct cli *cli = fleet->cli;
    const struct migration_file *file;
    struct json started = json_member(find_started(fleet, tenant, &file), "started");
    struct json answer;
    if (!tenant->resolution || !args_has(cli->args, "resolve")) {
        return;
    }
    CLEANUP(buffer_free)
    struct buffer params = cli_params(json_get_text(&cli->arena, started, "key"));
    json_begin_array(&params, "indexes");
    json_put_value(&params, NULL, json_member(started, "job"));
    json_end_array(&params);
    json_put_string(&params, "effect", tenant->resolution);
    json_put_integer(&params, "limit", 0);
    (void)cli_call(cli, "resolve", &params, &answer);
}

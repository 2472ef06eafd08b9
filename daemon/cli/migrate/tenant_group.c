/* The group that brings one tenant up to the folder: its jobs run in order, and stop at a failure.
 */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/compose/group_flags.h"
#include "cli/migrate/parts.h"
#include "cli/migrate/tenant.h"
#include "cli/migrate/version.h"
#include "json/write.h"

enum {
    /* With the backoffs below, it tries for about five minutes to get its locks. */
    ATTEMPTS = 60
};

struct writing {
    struct fleet *fleet;
    struct tenant *tenant;
    struct buffer *out;
};

const char *tenant_key_prefix(const struct cli *cli)
{
    return args_has(cli->args, "database") ? "migrate:private:" : "migrate:";
}

static const char *history_name(const struct args *args)
{
    return args_has(args, "history") ? args_text(args, "history") : "default";
}

static void put_retry(const struct args *args, struct buffer *out)
{
    json_begin_object(out, "retry");
    args_put_fields(args, job_retry_flags, out);
    if (!args_has(args, "attempts")) {
        json_put_integer(out, "attempts", ATTEMPTS);
    }
    if (!args_has(args, "backoff") && !args_has(args, "max-backoff")) {
        json_put_string(out, "backoff", "500ms");
        json_put_string(out, "max_backoff", "5s");
    }
    json_end_object(out);
}

static void begin_entry(struct writing *writing, struct job_purpose purpose, bool transactional)
{
    struct tenant *tenant = writing->tenant;
    const struct args *args = writing->fleet->cli->args;
    tenant->jobs = arena_grow(&writing->fleet->cli->arena, tenant->jobs, tenant->job_count,
                              &tenant->job_capacity, sizeof purpose);
    tenant->jobs[tenant->job_count++] = purpose;
    json_begin_object(writing->out, NULL);
    json_put_string(writing->out, "target", tenant->target);
    json_put_if_given(writing->out, "timeout", args_text(args, "timeout"));
    if (transactional) {
        put_retry(args, writing->out);
    } else {
        json_put_boolean(writing->out, "transactional", false);
    }
}

static void put_adoption(struct writing *writing, const char *files, const char *from)
{
    struct buffer *out = writing->out;
    const char *schema = writing->tenant->schema;
    if (!files) {
        return;
    }
    begin_entry(writing, (struct job_purpose){0}, true);
    json_put_string(out, "name", from ? "adopt" : "restate");
    json_put_string(out, "sql", "SELECT settle.adopt_files($1, $2, $3, $4)");
    json_begin_array(out, "params");
    json_put_string(out, NULL, history_name(writing->fleet->cli->args));
    json_put_string(out, NULL, schema ? schema : "public");
    json_put_string(out, NULL, from);
    json_put_string(out, NULL, files);
    json_end_array(out);
    json_end_object(out);
}

static void put_migration(struct writing *writing, struct job_purpose purpose,
                          const struct part *part, size_t number, struct json started)
{
    const struct args *args = writing->fleet->cli->args;
    struct buffer *out = writing->out;
    json_begin_object(out, "migration");
    json_put_string(out, "history", history_name(args));
    json_put_string(out, "schema", writing->tenant->schema);
    json_put_string(out, "version", purpose.file->version);
    json_put_string(out, "name", purpose.file->name);
    json_put_string(out, "checksum", purpose.file->checksum);
    json_put_integer(out, "part", (int64_t)number);
    json_put_boolean(out, "last", purpose.is_last);
    json_put_string(out, "digest", part->digest);
    json_put_string(out, "index", part->index);
    json_put_boolean(out, "builds", part->index && !part->drops_index);
    json_put_boolean(out, "out_of_order", args_has(args, "out-of-order"));
    json_put_value(out, "resolves", json_member(started, "key"));
    json_end_object(out);
}

static bool put_file(struct writing *writing, const struct migration_file *file)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct tenant *tenant = writing->tenant;
    struct buffer *out = writing->out;
    struct json unfinished = plan_unfinished(tenant, file);
    bool starts_over =
        version_repeats(file->version) && !json_has_text(unfinished, "checksum", file->checksum);
    size_t done = starts_over ? 0 : json_count(json_member(unfinished, "parts"));
    struct json started =
        tenant->resolution ? json_member(unfinished, "started") : (struct json){0};
    struct parts_request request = {writing->fleet->cli->args, file, tenant->schema,
                                    done > 0 || json_is_given(started)};
    struct parts parts;
    if (!parts_read(&request, &arena, &parts)) {
        return false;
    }
    /* If all that is left of a mended file has run, one more part closes it. */
    for (size_t i = done; i < parts.count || i == done; i++) {
        struct part part = i < parts.count ? parts.items[i] : part_empty();
        struct job_purpose purpose = {file, i + 1 >= parts.count};
        if (i == done && json_is_given(started) && text_equal(tenant->resolution, "applied")) {
            const char *digest = part.digest;
            part = part_empty();
            part.digest = digest;
        }
        begin_entry(writing, purpose, part.transactional);
        json_put_string(out, "name",
                        parts.is_split
                            ? arena_format(&arena, "%.200s, part %zu", file->version, i + 1)
                            : file->name);
        json_put_string(out, part.transactional ? "script" : "sql", part.text);
        json_put_string(out, "file", file->name);
        json_put_integer(out, "line", (int64_t)part.line);
        json_put_raw(out, "settings", part.settings);
        put_migration(writing, purpose, &part, i + 1, i == done ? started : (struct json){0});
        json_end_object(out);
    }
    return true;
}

/* The command's own -j and --max-failures are about tenants. */
static void put_holds(const struct args *args, struct buffer *out)
{
    for (size_t i = 0; i < args->given_count; i++) {
        struct given *given = &args->given[i];
        bool holds = given_is(given, "hold-while") || given_is(given, "max-replica-lag");
        if (holds && given->value == args_text(args, given->flag->name)) {
            group_put_guards(&(struct args){given, 1}, (struct group_order){0}, out);
        }
    }
}

bool tenant_put_group(struct fleet *fleet, struct tenant *tenant, struct buffer *out)
{
    struct cli *cli = fleet->cli;
    struct writing writing = {fleet, tenant, out};
    tenant->key =
        arena_format(&cli->arena, "%s%s:%s", tenant_key_prefix(cli), fleet->id, tenant->label);
    json_begin_object(out, "group");
    json_put_string(out, "key", tenant->key);
    json_put_string(
        out, "correlation_id",
        arena_format(&cli->arena, "%s-%zu", fleet->id, (size_t)(tenant - fleet->tenants)));
    json_put_boolean(out, "in_order", true);
    json_put_if_given(out, "queue", args_text(cli->args, "queue"));
    put_holds(cli->args, out);
    json_begin_array(out, "jobs");
    put_adoption(&writing, tenant->adopted, tenant->adopted_from);
    put_adoption(&writing, tenant->restated, NULL);
    for (size_t i = 0; i < fleet->folder.count; i++) {
        if (!tenant->has[i] && !put_file(&writing, &fleet->folder.files[i])) {
            return false;
        }
    }
    json_end_array(out);
    json_end_object(out);
    return true;
}

void tenant_note_loss(struct fleet *fleet, const struct tenant *tenant)
{
    struct cli *cli = fleet->cli;
    if (tenant->state != TENANT_DRIFTED || !json_has(tenant->json, "lost") ||
        json_has(tenant->json, "rival")) {
        return;
    }
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    struct json report;
    json_begin_object(&params, "group");
    json_put_string(
        &params, "key",
        arena_format(&cli->arena, "%s%s:%s", tenant_key_prefix(cli), fleet->id, tenant->label));
    json_put_string(&params, "deadline", "10s");
    json_put_if_given(&params, "queue", args_text(cli->args, "queue"));
    json_begin_array(&params, "jobs");
    json_begin_object(&params, NULL);
    json_put_string(&params, "target", tenant->target);
    json_put_string(&params, "sql", "SELECT settle.note_loss($1, $2)");
    json_begin_array(&params, "params");
    json_put_string(&params, NULL, history_name(cli->args));
    json_put_string(&params, NULL, tenant->schema ? tenant->schema : "public");
    json_end_array(&params);
    json_end_object(&params);
    json_end_array(&params);
    json_end_object(&params);
    if (!cli_call(cli, "submit", &params, &report) ||
        !json_has_text(report, "verdict", "fulfilled")) {
        say("could not note that the history of %s is in doubt; a dump would hide that",
            tenant->label);
    }
}

/* What a tenant lacks of the folder, and where the two disagree. */
#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/migrate/parts.h"
#include "cli/migrate/tenant.h"
#include "cli/migrate/version.h"
#include "json/write.h"

void plan_refuse(struct fleet *fleet, struct tenant *tenant, const char *format, ...)
{
    if (tenant->state == TENANT_DRIFTED) {
        return;
    }
    CLEANUP(buffer_free) struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_add_vformat(&message, format, values);
    va_end(values);
    tenant->state = TENANT_DRIFTED;
    tenant->problem = arena_string(&fleet->cli->arena, message.data);
}

void plan_note_version(struct tenant *tenant, const char *version)
{
    if (!version_repeats(version) &&
        (!tenant->version || version_compare(version, tenant->version) > 0)) {
        tenant->version = version;
    }
}

bool plan_is_ahead(const struct fleet *fleet, const struct tenant *tenant)
{
    return tenant->version && fleet->folder.newest &&
           version_compare(tenant->version, fleet->folder.newest) > 0;
}

void plan_put_file(struct buffer *out, const char *version, const struct migration_file *file)
{
    json_begin_object(out, NULL);
    json_put_string(out, "version", version);
    json_put_string(out, "name", file ? file->name : NULL);
    json_put_string(out, "checksum", file ? file->checksum : NULL);
    json_end_object(out);
}

struct json plan_unfinished(const struct tenant *tenant, const struct migration_file *file)
{
    struct json_cursor items = json_get_items(tenant->json, "unfinished");
    for (struct json item; json_next_item(&items, &item);) {
        if (json_has_text(item, "version", file->version)) {
            return item;
        }
    }
    return (struct json){0};
}

/* One that is newer than the whole folder was applied by a later release. */
static void check_missing(struct fleet *fleet, struct tenant *tenant, struct json row,
                          const char *version)
{
    const struct folder *folder = &fleet->folder;
    bool is_later = folder->newest && version_compare(version, folder->newest) > 0;
    if (!json_has(row, "checksum") || version_repeats(version) || is_later ||
        args_has(fleet->cli->args, "allow-missing")) {
        return;
    }
    plan_refuse(fleet, tenant,
                "%s has run as version %s, which the folder does not have. If the file has another "
                "version now, it would run again: put it back. If it is meant to be gone, give "
                "--allow-missing",
                json_get_text(&fleet->cli->arena, row, "name"), version);
}

static void take_applied(struct fleet *fleet, struct tenant *tenant, struct json row,
                         struct buffer *restated)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct migration_file *file =
        folder_find(&fleet->folder, json_get_text(&arena, row, "version"));
    if (!file) {
        const char *version = json_get_text(&fleet->cli->arena, row, "version");
        plan_note_version(tenant, version);
        check_missing(fleet, tenant, row, version);
        return;
    }
    bool changed = json_has(row, "checksum") && !json_has_text(row, "checksum", file->checksum);
    plan_note_version(tenant, file->version);
    /* Those that repeat come last. An earlier release must not put its own back. */
    tenant->has[file - fleet->folder.files] =
        !changed || !version_repeats(file->version) || plan_is_ahead(fleet, tenant);
    if (!changed || version_repeats(file->version)) {
        return;
    }
    if (args_has(fleet->cli->args, "accept-changes")) {
        plan_put_file(restated, file->version, file);
    } else {
        plan_refuse(
            fleet, tenant,
            "%s has changed since version %s was applied. Put it back, and make the change in "
            "a new file. If the change needs no applying, give --accept-changes",
            file->name, file->version);
    }
}

/* The rest of such a file may be mended, but not what has run of it. */
static void check_applied_parts(struct fleet *fleet, struct tenant *tenant, struct json unfinished,
                                const struct migration_file *file)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct parts_request request = {fleet->cli->args, file, tenant->schema, .must_split = true};
    struct json_cursor digests = json_get_items(unfinished, "parts");
    struct parts parts;
    struct json digest;
    if (version_repeats(file->version) && !json_has_text(unfinished, "checksum", file->checksum)) {
        return;
    }
    parts_read(&request, &arena, &parts);
    for (size_t i = 0; json_next_item(&digests, &digest); i++) {
        if (i >= parts.count || !json_is_string(digest, parts.items[i].digest)) {
            plan_refuse(
                fleet, tenant,
                "%s is partly applied, and its statement number %zu has changed since it ran. "
                "Put that back; only the statements from number %zu on may be mended",
                file->name, i + 1, json_count(json_member(unfinished, "parts")) + 1);
        }
    }
}

/* Returns the newest version that has begun. */
static const char *check_unfinished(struct fleet *fleet, struct tenant *tenant)
{
    struct tenant begun = {.version = tenant->version};
    struct json_cursor items = json_get_items(tenant->json, "unfinished");
    for (struct json item; json_next_item(&items, &item);) {
        const char *version = json_get_text(&fleet->cli->arena, item, "version");
        const struct migration_file *file = folder_find(&fleet->folder, version);
        plan_note_version(&begun, version);
        if (!file) {
            check_missing(fleet, tenant, item, version);
        } else if (json_count(json_member(item, "parts")) > 0) {
            check_applied_parts(fleet, tenant, item, file);
        }
    }
    return begun.version;
}

static void count_pending(struct fleet *fleet, struct tenant *tenant, const char *newest)
{
    for (size_t i = 0; i < fleet->folder.count; i++) {
        const struct migration_file *file = &fleet->folder.files[i];
        tenant->pending_count += !tenant->has[i];
        if (!tenant->has[i] && newest && version_compare(file->version, newest) < 0 &&
            !args_has(fleet->cli->args, "out-of-order")) {
            plan_refuse(
                fleet, tenant,
                "%s is not applied, but the newer version %s is. Give the file a newer version, "
                "or --out-of-order to apply it all the same",
                file->name, newest);
        }
    }
}

void plan_tenant(struct fleet *fleet, struct tenant *tenant, struct json applied)
{
    CLEANUP(buffer_free) struct buffer restated = {0};
    struct json_cursor rows = json_open(applied);
    for (struct json row; json_next_item(&rows, &row);) {
        take_applied(fleet, tenant, row, &restated);
    }
    /* Recording no file notes where the history's schema is now. */
    if (restated.length > 0 || json_get_flag(tenant->json, "moved")) {
        tenant->restated = arena_format(&fleet->cli->arena, "[%s]", buffer_text(&restated));
    }
    adoption_plan(fleet, tenant);
    count_pending(fleet, tenant, check_unfinished(fleet, tenant));
    if (tenant->state != TENANT_DRIFTED && tenant->pending_count > 0) {
        tenant->state = TENANT_BEHIND;
        cut_off_plan(fleet, tenant, true);
    }
}

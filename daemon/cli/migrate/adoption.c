/* A tenant that was migrated before Settle came to it. Where it is not sure what that has applied,
 * the user has to say. */
#include <string.h>

#include "base/memory.h"
#include "cli/base/json_get.h"
#include "cli/migrate/tenant.h"
#include "cli/migrate/version.h"

#define SAY_WHICH                                                                                  \
    "Give --baseline with the newest version that it has, or --baseline none to apply all"

enum {
    DATE_DIGITS = 8
};

/* What another tool's table says, beyond what Settle's history has. */
struct claims {
    bool *files; /* by the folder's */
    size_t count;
    struct buffer others; /* versions that the folder lacks, as plan_put_file adds them */
    const char *newest;
    const char *doubt; /* or NULL */
    bool is_distinct;  /* a file's name or its long version shows that it is about this folder */
};

static void claims_free(struct claims *claims)
{
    buffer_free(&claims->others);
}

static void claim_up_to(const struct fleet *fleet, const struct tenant *tenant, const char *version,
                        struct claims *claims)
{
    for (size_t i = 0; i < fleet->folder.count; i++) {
        bool covered = version_compare(fleet->folder.files[i].version, version) <= 0;
        claims->count += covered && !tenant->has[i] && !claims->files[i];
        claims->files[i] |= covered && !tenant->has[i];
    }
}

static void read_row(struct fleet *fleet, const struct tenant *tenant, struct json row,
                     struct claims *claims)
{
    struct arena *arena = &fleet->cli->arena;
    const char *text = json_get_text(arena, row, "version");
    const char *version = version_read(arena, &text, ".");
    const char *name = json_string(json_member(row, "name"), arena);
    const struct migration_file *file = version ? folder_find(&fleet->folder, version) : NULL;
    size_t place = file ? (size_t)(file - fleet->folder.files) : 0;
    if (!version || (file && tenant->has[place])) {
        return;
    }
    if (json_has_text(row, "state", "failed")) {
        claims->doubt =
            arena_format(arena, "says that version %s has failed, perhaps halfway", version);
        return;
    }
    if (file && name && strcmp(basename(name), basename(file->name)) != 0) {
        claims->doubt = arena_format(arena, "has %s as version %s, where the folder has %s", name,
                                     version, file->name);
    }
    claims->is_distinct |= file && (name || strlen(version) >= DATE_DIGITS);
    if (json_has_text(row, "state", "up_to")) {
        claim_up_to(fleet, tenant, version, claims);
    } else if (file) {
        claims->count += !claims->files[place];
        claims->files[place] = true;
    }
    if (!file) {
        plan_put_file(&claims->others, version, NULL);
    }
    if (!claims->newest || version_compare(version, claims->newest) > 0) {
        claims->newest = version;
    }
}

static void adopt(struct fleet *fleet, struct tenant *tenant, struct claims *claims,
                  const char *from)
{
    for (size_t i = 0; i < fleet->folder.count; i++) {
        const struct migration_file *file = &fleet->folder.files[i];
        if (claims->files[i]) {
            tenant->has[i] = true;
            plan_note_version(tenant, file->version);
            plan_put_file(&claims->others, file->version, file);
        }
    }
    tenant->adopted = arena_format(&fleet->cli->arena, "[%s]", buffer_text(&claims->others));
    tenant->adopted_from = from;
}

static void read_table(struct fleet *fleet, struct tenant *tenant, struct json table, bool is_alone)
{
    struct arena *arena = &fleet->cli->arena;
    const char *name = json_get_text(arena, table, "table");
    bool has_history = json_get_flag(tenant->json, "has_history");
    CLEANUP(claims_free)
    struct claims claims = {arena_array(arena, fleet->folder.count, sizeof(bool))};
    struct json_cursor rows = json_get_items(table, "rows");
    for (struct json row; json_next_item(&rows, &row);) {
        read_row(fleet, tenant, row, &claims);
    }
    bool is_source = json_has_text(tenant->json, "origin", name);
    if (has_history && claims.count == 0 && !(is_source && claims.doubt)) {
        return;
    }
    const char *doubt = claims.doubt;
    bool is_placed = json_get_flag(table, "near") && !json_get_flag(tenant->json, "shared");
    if (!json_has(table, "rows") || json_has_text(table, "tool", "other")) {
        doubt = "cannot be read";
    } else if (!doubt && claims.count == 0) {
        doubt = "has none of the folder's versions";
    } else if (!doubt && json_has_text(table, "tool", "golang-migrate") &&
               !folder_find(&fleet->folder, claims.newest)) {
        doubt = arena_format(arena, "is at version %s, which the folder lacks", claims.newest);
    } else if (!doubt && !is_source &&
               (has_history || !is_alone || !(is_placed || claims.is_distinct) ||
                !folder_is_for(&fleet->folder, json_get_text(arena, table, "tool")))) {
        doubt = arena_format(arena, "has versions up to %s, but may be about another folder",
                             claims.newest);
    }
    if (doubt) {
        plan_refuse(fleet, tenant, "another tool has migrated it, and its table %s %s. " SAY_WHICH,
                    name, doubt);
    } else {
        adopt(fleet, tenant, &claims, name);
        plan_note_version(tenant, claims.newest);
    }
}

/* A baseline that is meant for another tenant, or that a pipeline gives every time, would run this
 * one's files again or pass them over. */
static bool may_replace_history(struct fleet *fleet, struct tenant *tenant)
{
    struct json former = json_member(tenant->json, "former");
    const char *version = json_get_text(&fleet->cli->arena, former, "version");
    bool is_whole = json_get_flag(former, "whole");
    if (!json_is_given(former) || json_get_flag(tenant->json, "empty") ||
        args_has(fleet->cli->args, "replace-history") ||
        (is_whole && strcmp(version, fleet->baseline) == 0)) {
        return true;
    }
    plan_refuse(fleet, tenant,
                "its history is in doubt, and had %sversion %s, which is not what --baseline says. "
                "If the baseline is meant for another, name only that one. If it is right here "
                "too, %sadd --replace-history",
                is_whole ? "" : "a part of ", version,
                is_whole ? "" : "finish that file or take it back by hand, and ");
    return false;
}

static void take_baseline(struct fleet *fleet, struct tenant *tenant)
{
    bool has_history = json_get_flag(tenant->json, "has_history");
    bool has_tools = json_count(json_member(tenant->json, "other_tools")) > 0;
    CLEANUP(claims_free)
    struct claims claims = {arena_array(&fleet->cli->arena, fleet->folder.count, sizeof(bool))};
    if (*fleet->baseline) {
        claim_up_to(fleet, tenant, fleet->baseline, &claims);
    }
    if (claims.count > 0 && json_get_flag(tenant->json, "empty")) {
        plan_refuse(
            fleet, tenant,
            "it is empty, so it cannot be at version %s. Give --baseline only the tenants that "
            "are, and migrate the others without it",
            fleet->baseline);
    } else if (claims.count > 0 && has_history && !has_tools) {
        plan_refuse(
            fleet, tenant,
            "its history lacks files up to --baseline %s, which would then never run. Migrate "
            "it without --baseline",
            fleet->baseline);
    } else if ((!has_history || has_tools) && may_replace_history(fleet, tenant)) {
        adopt(fleet, tenant, &claims, "baseline");
    }
}

/* That a tenant without a history has been migrated all the same, or is not the one that is meant.
 */
static void check_signs(struct fleet *fleet, struct tenant *tenant)
{
    struct arena *arena = &fleet->cli->arena;
    struct json elsewhere = json_member(tenant->json, "elsewhere");
    const struct migration_file *file =
        folder_find(&fleet->folder, json_get_text(arena, elsewhere, "version"));
    const struct created_table *table =
        &fleet->tables
             .items[(size_t)json_get_integer(tenant->json, "first_table") % REQUEST_TABLES_MAX];
    if (json_has(tenant->json, "rival") && !json_get_flag(tenant->json, "empty")) {
        plan_refuse(fleet, tenant,
                    "it is restored from a dump in which the schema %s was behind, and the two may "
                    "have exchanged names. If that one has had its --baseline, give this one its "
                    "own. If not, give it to that one alone first",
                    json_get_text(arena, tenant->json, "rival"));
    } else if (json_has(tenant->json, "lost") && !json_get_flag(tenant->json, "empty")) {
        plan_refuse(fleet, tenant,
                    "its history no longer holds: the schema %s has lost its tables, its name or "
                    "its identity since it was migrated, as after a restore, or was dumped while "
                    "behind another. " SAY_WHICH,
                    json_get_text(arena, tenant->json, "lost"));
    } else if (json_has(tenant->json, "first_table")) {
        plan_refuse(fleet, tenant,
                    "it has no history, but it has %s, which %s creates, as a copy "
                    "would. " SAY_WHICH,
                    table->name, table->file->name);
    } else if (file && json_has_text(elsewhere, "checksum", file->checksum)) {
        plan_refuse(fleet, tenant,
                    "this folder was applied to its schema %s, and not to the whole database. Give "
                    "--schemas, or --baseline none if you mean the database too",
                    json_get_text(arena, elsewhere, "schema"));
    } else if (!json_get_flag(tenant->json, "has_history") &&
               !json_get_flag(tenant->json, "empty") &&
               !json_get_flag(tenant->json, "built_here")) {
        plan_refuse(fleet, tenant,
                    "it has no history and is not empty, so it may be a copy of one that was "
                    "migrated. " SAY_WHICH);
    }
}

void adoption_plan(struct fleet *fleet, struct tenant *tenant)
{
    struct json tables = json_member(tenant->json, "other_tools");
    struct json_cursor items = json_open(tables);
    if (fleet->baseline) {
        take_baseline(fleet, tenant);
        return;
    }
    for (struct json table; json_next_item(&items, &table);) {
        read_table(fleet, tenant, table, json_count(tables) == 1);
    }
    if (!tenant->adopted) {
        check_signs(fleet, tenant);
    }
}

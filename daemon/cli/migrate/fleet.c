#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/base/json_get.h"
#include "cli/base/output.h"
#include "cli/migrate/parts.h"
#include "cli/migrate/tenant.h"
#include "json/write.h"

static void put_list(const struct args *args, const char *flag, const char *name,
                     struct buffer *out)
{
    size_t at = 0;
    json_begin_array(out, name);
    for (const char *value; (value = args_next(args, flag, &at));) {
        json_put_string(out, NULL, value);
    }
    json_end_array(out);
}

static bool ask(struct fleet *fleet, struct json *answer)
{
    struct cli *cli = fleet->cli;
    CLEANUP(buffer_free) struct buffer params = cli_params(NULL);
    if (args_has(cli->args, "target")) {
        put_list(cli->args, "target", "targets", &params);
    } else {
        json_put_raw(&params, "targets", "[\"default\"]");
    }
    if (args_has(cli->args, "schemas")) {
        put_list(cli->args, "schemas", "schemas", &params);
    }
    json_begin_array(&params, "tables");
    for (size_t i = 0; i < fleet->tables.count; i++) {
        json_put_string(&params, NULL, fleet->tables.items[i].name);
    }
    json_end_array(&params);
    json_put_if_given(&params, "history", args_text(cli->args, "history"));
    json_end_object(&params);
    return cli_perform(cli, (struct call){"migrations", params.data, .unbounded = true}, answer);
}

static struct tenant *add_tenant(struct fleet *fleet, struct json target, struct json json)
{
    struct arena *arena = &fleet->cli->arena;
    fleet->tenants =
        arena_grow(arena, fleet->tenants, fleet->count, &fleet->capacity, sizeof *fleet->tenants);
    struct tenant *tenant = &fleet->tenants[fleet->count++];
    *tenant = (struct tenant){json_get_text(arena, target, "target"),
                              json_string(json_member(json, "schema"), arena), .json = json};
    tenant->label = tenant->schema ? tenant->schema : tenant->target;
    if (tenant->schema && args_has(fleet->cli->args, "target")) {
        tenant->label = arena_format(arena, "%s/%s", tenant->target, tenant->schema);
    }
    tenant->has = arena_array(arena, fleet->folder.count, sizeof *tenant->has);
    tenant->applied_now = arena_array(arena, fleet->folder.count, sizeof *tenant->applied_now);
    return tenant;
}

static void index_lists(struct json answer, struct names *lists)
{
    struct json_cursor members = json_open(json_member(answer, "applied"));
    for (struct json name, files; json_next_member(&members, &name, &files);) {
        struct json *kept = arena_array(&lists->arena, 1, sizeof *kept);
        *kept = files;
        names_add(lists, json_string(name, &lists->arena), kept);
    }
}

static bool may_match(const struct fleet *fleet, const char *glob)
{
    for (size_t i = 0; i < fleet->count; i++) {
        const struct tenant *tenant = &fleet->tenants[i];
        if (tenant->state == TENANT_OUT_OF_REACH || fnmatch(glob, tenant->schema, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool fleet_survey(struct fleet *fleet)
{
    struct cli *cli = fleet->cli;
    CLEANUP(names_free) struct names lists = {0};
    struct json answer;
    created_tables_list(&fleet->folder, &cli->arena, &fleet->tables);
    if (!ask(fleet, &answer)) {
        return false;
    }
    index_lists(answer, &lists);
    struct json_cursor targets = json_get_items(answer, "targets");
    for (struct json target, json; json_next_item(&targets, &target);) {
        if (json_has(target, "error")) {
            struct tenant *tenant = add_tenant(fleet, target, (struct json){0});
            tenant->state = TENANT_OUT_OF_REACH;
            tenant->problem = json_get_text(&cli->arena, target, "error");
        }
        for (struct json_cursor items = json_get_items(target, "tenants");
             json_next_item(&items, &json);) {
            const char *digest = json_get_text(&cli->arena, json, "applied");
            const struct json *applied = names_find(&lists, digest, strlen(digest));
            plan_tenant(fleet, add_tenant(fleet, target, json), *applied);
        }
    }
    size_t at = 0;
    for (const char *glob; (glob = args_next(cli->args, "schemas", &at));) {
        if (!may_match(fleet, glob)) {
            return error_set(&cli->error, ERROR_INVALID, "--schemas %s matches no schema", glob);
        }
    }
    return true;
}

static struct json find_again(struct arena *arena, struct json answer, const struct tenant *tenant)
{
    struct json_cursor targets = json_get_items(answer, "targets");
    for (struct json target, json; json_next_item(&targets, &target);) {
        struct json_cursor items = json_get_items(target, "tenants");
        while (json_has_text(target, "target", tenant->target) && json_next_item(&items, &json)) {
            if (text_equal(json_string(json_member(json, "schema"), arena), tenant->schema)) {
                return json;
            }
        }
    }
    return (struct json){0};
}

void fleet_look_at_failures(struct fleet *fleet)
{
    struct json answer;
    if (fleet_count(fleet, TENANT_FAILED) == 0 || !ask(fleet, &answer)) {
        return;
    }
    for (struct tenant *tenant = fleet->tenants; tenant < fleet->tenants + fleet->count; tenant++) {
        CLEANUP(arena_free) struct arena arena = {0};
        if (tenant->state == TENANT_FAILED) {
            tenant->json = find_again(&arena, answer, tenant);
            cut_off_plan(fleet, tenant, false);
        }
    }
}

static bool is_pending_somewhere(const struct fleet *fleet, size_t file)
{
    for (size_t i = 0; i < fleet->count; i++) {
        if (fleet->tenants[i].state == TENANT_BEHIND && !fleet->tenants[i].has[file]) {
            return true;
        }
    }
    return false;
}

bool fleet_check_files(struct fleet *fleet)
{
    const struct args *args = fleet->cli->args;
    bool valid = true;
    for (size_t i = 0; i < fleet->folder.count; i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct parts_request request = {args, &fleet->folder.files[i],
                                        args_has(args, "schemas") ? "settle_any_schema" : NULL};
        struct parts parts = {0};
        valid &= !is_pending_somewhere(fleet, i) || parts_read(&request, &arena, &parts);
        if (parts.split_unasked && parts.count > 1) {
            say("%s cannot be one transaction, so it runs in %zu parts", request.file->name,
                parts.count);
        }
    }
    return valid;
}

size_t fleet_count(const struct fleet *fleet, enum tenant_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->count; i++) {
        count += fleet->tenants[i].state == state;
    }
    return count;
}

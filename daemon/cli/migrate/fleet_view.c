/* What `settle migrate` prints. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/base/json_get.h"
#include "cli/migrate/tenant.h"
#include "cli/render/table.h"
#include "json/write.h"

enum {
    NAMED_MAX = 5
};

static const char *const state_names[] = {
    [TENANT_CURRENT] = "current",          [TENANT_BEHIND] = "behind",
    [TENANT_DRIFTED] = "drifted",          [TENANT_CUT_OFF] = "cut_off",
    [TENANT_RUNNING] = "running",          [TENANT_FAILED] = "failed",
    [TENANT_OUT_OF_REACH] = "unreachable",
};

static const struct tenant *end_of(const struct fleet *fleet)
{
    return fleet->tenants + fleet->count;
}

static const char *tenants_text(struct fleet *fleet, size_t count)
{
    return counted(&fleet->cli->arena, (int64_t)count,
                   args_has(fleet->cli->args, "schemas") ? "schema" : "database");
}

static const char *note_of(struct fleet *fleet, const struct tenant *tenant)
{
    struct arena *arena = &fleet->cli->arena;
    size_t adopted = tenant->adopted ? json_count(json_trusted(tenant->adopted)) : 0;
    bool is_recorded = tenant->key && tenant->state == TENANT_CURRENT;
    if (adopted > 0) {
        return arena_format(arena, "%s %s as applied, by %s", is_recorded ? "took" : "takes",
                            counted(arena, (int64_t)adopted, "version"),
                            strcmp(tenant->adopted_from, "baseline") == 0 ? "--baseline"
                                                                          : tenant->adopted_from);
    }
    if (tenant->restated && json_count(json_trusted(tenant->restated)) == 0) {
        return "it was renamed, restored or upgraded, and has its history";
    }
    if (tenant->restated) {
        return arena_format(
            arena, "%s the changes to %s", is_recorded ? "accepted" : "accepts",
            counted(arena, (int64_t)json_count(json_trusted(tenant->restated)), "file"));
    }
    return plan_is_ahead(fleet, tenant) ? "it has newer versions than the folder" : "";
}

static const char *count_text(struct arena *arena, size_t count)
{
    return count > 0 ? arena_format(arena, "%zu", count) : "";
}

static void print_table(struct fleet *fleet, bool all)
{
    struct arena *arena = &fleet->cli->arena;
    CLEANUP(table_free) struct table table = {0};
    table_headings(&table, "TARGET SCHEMA STATE VERSION APPLIED PENDING TIME NOTE");
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        const char *note = note_of(fleet, tenant);
        if (!all && !tenant->key && tenant->state == TENANT_CURRENT && !*note) {
            continue;
        }
        table_text(&table,
                   tenant->schema && !args_has(fleet->cli->args, "target") ? "" : tenant->target);
        table_text(&table, tenant->schema ? tenant->schema : "");
        table_cell(&table,
                   tenant->state == TENANT_CURRENT  ? COLOUR_GREEN
                   : tenant->state == TENANT_BEHIND ? COLOUR_YELLOW
                                                    : COLOUR_RED,
                   state_names[tenant->state]);
        table_text(&table, tenant->version                        ? tenant->version
                           : tenant->state == TENANT_OUT_OF_REACH ? ""
                                                                  : "none");
        table_text(&table, count_text(arena, tenant->applied_count));
        table_text(&table, count_text(arena, tenant->pending_count));
        table_text(&table, tenant->duration_ms > 0
                               ? elapsed_text(arena, tenant->duration_ms * US_PER_MS)
                               : "");
        table_text(&table, note);
    }
    if (table_print(&table)) {
        print_blank_line();
    }
}

/* Whether an earlier tenant is alike, and otherwise the names of all that are. */
static const char *labels_of_alike(struct fleet *fleet, const struct tenant *first,
                                   bool (*alike)(const struct fleet *, const struct tenant *,
                                                 const struct tenant *))
{
    const char *text = "";
    size_t count = 0;
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        if (tenant != first && !alike(fleet, tenant, first)) {
            continue;
        }
        if (tenant < first) {
            return NULL;
        }
        if (count++ < NAMED_MAX || args_has(fleet->cli->args, "dry-run")) {
            text =
                arena_format(&fleet->cli->arena, "%s%s%s", text, *text ? ", " : "", tenant->label);
        }
    }
    return count <= NAMED_MAX || args_has(fleet->cli->args, "dry-run")
               ? text
               : arena_format(&fleet->cli->arena, "%s and %zu more", text, count - NAMED_MAX);
}

static bool same_problem(const struct fleet *fleet, const struct tenant *one,
                         const struct tenant *other)
{
    (void)fleet;
    return !one->advice && !other->advice && text_equal(one->problem, other->problem);
}

/* The statements that a failure has left applied. */
static void print_partly_applied(const struct tenant *tenant, struct arena *arena)
{
    struct json_cursor items = json_get_items(tenant->json, "unfinished");
    for (struct json item; json_next_item(&items, &item);) {
        size_t done = json_count(json_member(item, "parts"));
        if (done > 0) {
            print_line(COLOUR_NONE, "%s: the first %s of %s %s applied, and will not run again.",
                       tenant->label, done == 1 ? "part" : counted(arena, (int64_t)done, "part"),
                       json_get_text(arena, item, "name"), done == 1 ? "is" : "are");
        }
    }
}

static void print_problems(struct fleet *fleet)
{
    struct arena *arena = &fleet->cli->arena;
    bool printed = false;
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        const char *labels = tenant->problem ? labels_of_alike(fleet, tenant, same_problem) : NULL;
        if (labels) {
            print_line(COLOUR_RED, "%s: %s", labels, tenant->problem);
            printed = true;
        }
        if (tenant->state == TENANT_FAILED || tenant->state == TENANT_CUT_OFF) {
            print_partly_applied(tenant, arena);
        }
        if (tenant->index_note) {
            print_line(COLOUR_BOLD, "%s", tenant->index_note);
        }
        for (char *rest = arena_string(arena, tenant->advice), *line;
             (line = strsep(&rest, "\n"));) {
            print_line(COLOUR_NONE, "%s", line);
        }
    }
    if (printed) {
        print_blank_line();
    }
}

static const char *states_text(struct fleet *fleet)
{
    static const char *const words[] = {[TENANT_CURRENT] = "up to date",
                                        [TENANT_BEHIND] = "behind",
                                        [TENANT_DRIFTED] = "drifted",
                                        [TENANT_CUT_OFF] = "cut off",
                                        [TENANT_OUT_OF_REACH] = "out of reach",
                                        [TENANT_RUNNING] = "with no known outcome",
                                        [TENANT_FAILED] = "failed"};
    const char *text = tenants_text(fleet, fleet->count);
    const char *separator = ": ";
    for (enum tenant_state state = 0; state < COUNT_OF(words); state++) {
        if (fleet_count(fleet, state) > 0) {
            text = arena_format(&fleet->cli->arena, "%s%s%zu %s", text, separator,
                                fleet_count(fleet, state), words[state]);
            separator = ", ";
        }
    }
    return text;
}

void fleet_print_status(struct fleet *fleet)
{
    print_table(fleet, true);
    print_problems(fleet);
    print_line(COLOUR_BOLD, "%s. The folder is at version %s.", states_text(fleet),
               fleet->folder.newest ? fleet->folder.newest : "none");
}

static bool same_plan(const struct fleet *fleet, const struct tenant *one,
                      const struct tenant *other)
{
    return one->state == other->state &&
           memcmp(one->has, other->has, fleet->folder.count * sizeof(bool)) == 0;
}

void fleet_print_plan(struct fleet *fleet)
{
    print_table(fleet, false);
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        const char *labels =
            tenant->state == TENANT_BEHIND ? labels_of_alike(fleet, tenant, same_plan) : NULL;
        if (!labels) {
            continue;
        }
        print_line(COLOUR_BOLD, "On %s:", labels);
        for (size_t i = 0; i < fleet->folder.count; i++) {
            if (!tenant->has[i]) {
                print_line(COLOUR_NONE, "  %s", fleet->folder.files[i].name);
            }
        }
        print_blank_line();
    }
    print_problems(fleet);
    print_line(COLOUR_BOLD, "Dry run: %s. Nothing was run.", states_text(fleet));
}

void fleet_print_drift(struct fleet *fleet)
{
    print_problems(fleet);
    print_line(COLOUR_BOLD, "%s. Nothing was run.", states_text(fleet));
}

static void print_files(struct fleet *fleet, const struct tenant *tenant)
{
    for (size_t i = 0; i < fleet->folder.count; i++) {
        if (tenant->applied_now[i]) {
            print_line(COLOUR_NONE, "Applied %s", fleet->folder.files[i].name);
        }
    }
    if (tenant->applied_count > 0) {
        print_blank_line();
    }
}

void fleet_print_outcome(struct fleet *fleet)
{
    size_t applied = 0;
    if (fleet->count == 1) {
        print_files(fleet, fleet->tenants);
    }
    print_table(fleet, false);
    print_problems(fleet);
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        applied += tenant->applied_count;
        if (tenant->state == TENANT_RUNNING) {
            print_line(COLOUR_YELLOW, "For the outcome on %s: %s", tenant->label,
                       cli_command_text(fleet->cli, "wait", tenant->key));
        }
    }
    if (fleet->stopped) {
        print_line(COLOUR_YELLOW, "It has stopped early: %s.", fleet->stopped);
    }
    bool is_done = fleet_count(fleet, TENANT_CURRENT) == fleet->count;
    print_line(is_done ? COLOUR_BOLD : COLOUR_RED, "%s. This command applied %s%s.",
               states_text(fleet), counted(&fleet->cli->arena, (int64_t)applied, "migration"),
               fleet_count(fleet, TENANT_RUNNING) > 0 ? " or more" : "");
}

static void put_files(struct fleet *fleet, const char *name, const bool *marks, bool wanted,
                      struct buffer *out)
{
    json_begin_array(out, name);
    for (size_t i = 0; i < fleet->folder.count; i++) {
        if (marks[i] == wanted) {
            json_put_string(out, NULL, fleet->folder.files[i].name);
        }
    }
    json_end_array(out);
}

void fleet_print_json(struct fleet *fleet)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "version", fleet->folder.newest);
    json_put_string(&out, "stopped", fleet->stopped);
    json_begin_array(&out, "tenants");
    for (const struct tenant *tenant = fleet->tenants; tenant < end_of(fleet); tenant++) {
        json_begin_object(&out, NULL);
        json_put_string(&out, "target", tenant->target);
        json_put_string(&out, "schema", tenant->schema);
        json_put_string(&out, "state", state_names[tenant->state]);
        json_put_string(&out, "version", tenant->version);
        put_files(fleet, "applied", tenant->applied_now, true, &out);
        if (tenant->state == TENANT_OUT_OF_REACH) {
            json_put_null(&out, "pending");
        } else {
            put_files(fleet, "pending", tenant->has, false, &out);
        }
        json_put_string(&out, "key", tenant->key);
        json_put_string(&out, "problem", tenant->problem);
        json_put_string(&out, "indexes", tenant->index_note);
        json_put_string(&out, "advice", tenant->advice);
        json_end_object(&out);
    }
    json_end_array(&out);
    json_end_object(&out);
    print_json(json_trusted(out.data));
}

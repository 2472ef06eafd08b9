#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/follow_up.h"
#include "model/glob.h"
#include "model/names.h"
#include "model/numbering.h"
#include "model/spec.h"
#include "model/statement.h"
#include "model/validate.h"

struct matches {
    const char **names;
    size_t count;
};

/* Each pattern and each call is looked up in the catalog once, however many entries have it. */
struct binder {
    struct spec *spec;
    const struct catalog *catalog;
    struct numbering numbering;
    struct arena scratch;
    struct names patterns; /* to struct matches */
    size_t glob_count;
    struct names calls; /* to struct statement */
    size_t called_bytes;
};

static void binder_free(struct binder *binder)
{
    numbering_free(&binder->numbering);
    arena_free(&binder->scratch);
    names_free(&binder->patterns);
    names_free(&binder->calls);
}

static int order_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct matches match_catalog(struct binder *binder, const char *pattern)
{
    const struct catalog *catalog = binder->catalog;
    bool glob = is_glob(pattern);
    size_t room = glob ? catalog->target_count : 1;
    struct matches matches = {arena_array(&binder->scratch, room, sizeof(const char *)), 0};
    for (size_t i = 0; i < catalog->target_count && matches.count < room; i++) {
        const char *name = catalog->targets[i];
        if ((glob ? fnmatch(pattern, name, 0) : strcmp(pattern, name)) == 0) {
            matches.names[matches.count++] = name;
        }
    }
    qsort((void *)matches.names, matches.count, sizeof(const char *), order_names);
    return matches;
}

static const struct matches *look_up_pattern(struct binder *binder, const char *pattern,
                                             struct error *error)
{
    struct matches *matches = names_find(&binder->patterns, pattern, strlen(pattern));
    if (matches != NULL) {
        return matches;
    }
    if (is_glob(pattern) && ++binder->glob_count > SPEC_GLOBS_MAX) {
        error_set(error, ERROR_INVALID,
                  "a group has at most %d different globs; list the names instead", SPEC_GLOBS_MAX);
        return NULL;
    }
    matches = arena_array(&binder->scratch, 1, sizeof *matches);
    *matches = match_catalog(binder, pattern);
    if (matches->count == 0) {
        binder->spec->names_unknown = true;
        error_set(error, ERROR_INVALID,
                  "no target %s \"%s\"; `settle info` lists those that are configured",
                  is_glob(pattern) ? "matches" : "is named", pattern);
        return NULL;
    }
    names_add(&binder->patterns, pattern, matches);
    return matches;
}

static bool bind_targets(struct binder *binder, const struct entry *entry, struct error *error)
{
    for (uint32_t i = 0; i < entry->target_pattern_count; i++) {
        const struct matches *matches = look_up_pattern(binder, entry->target_patterns[i], error);
        if (matches == NULL) {
            return entry->targets_listed ? error_prefix(error, "targets[%u]: ", i)
                                         : error_prefix(error, "target: ");
        }
        for (size_t match = 0; match < matches->count; match++) {
            numbering_add_target(&binder->numbering, matches->names[match]);
        }
    }
    return true;
}

static const char *find_statement(const struct catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->statement_count; i++) {
        if (strcmp(catalog->statements[i].name, name) == 0) {
            return catalog->statements[i].value;
        }
    }
    return NULL;
}

static const struct statement *look_up_call(struct binder *binder, const char *name,
                                            struct error *error)
{
    struct statement *called = names_find(&binder->calls, name, strlen(name));
    if (called != NULL) {
        return called;
    }
    called = arena_array(&binder->scratch, 1, sizeof *called);
    called->sql = arena_string(&binder->spec->arena, find_statement(binder->catalog, name));
    if (called->sql == NULL) {
        binder->spec->names_unknown = true;
        error_set(error, ERROR_INVALID,
                  "no statement is named \"%s\"; the daemon's operator adds one as a .sql file in "
                  "its \"statements\" folder",
                  name);
        return NULL;
    }
    if (!statement_check(called->sql, &called->plain, error)) {
        error_prefix(error, "in \"%s\", ", name);
        return NULL;
    }
    names_add(&binder->calls, name, called);
    return called;
}

static bool bind_call(struct binder *binder, struct statement *statement, const char *path,
                      struct error *error)
{
    if (statement == NULL || statement->call == NULL) {
        return true;
    }
    const struct statement *called = look_up_call(binder, statement->call, error);
    if (called == NULL) {
        return error_prefix(error, "%s: ", path);
    }
    statement->sql = called->sql;
    statement->plain = called->plain;
    binder->called_bytes += strlen(statement->sql);
    return binder->called_bytes <= SPEC_CALLED_SQL_MAX ||
           error_set(error, ERROR_TOO_LARGE,
                     "%s: the named statements of all entries come to more than 64 MiB; call a "
                     "statement from one entry, with \"each\"",
                     path);
}

static bool validate_target_count(const struct binder *binder, const struct entry *entry,
                                  struct error *error)
{
    const char *path = entry->targets_listed ? "targets" : "target";
    if (binder->spec->atomic && binder->spec->target_count > 1) {
        return error_set(error, ERROR_INVALID,
                         "%s: an \"atomic\" group is one transaction, so it needs one target; "
                         "across databases, use \"undo\"",
                         path);
    }
    if (entry->result_is_read && binder->numbering.taken_count > 1) {
        return error_set(error, ERROR_INVALID,
                         "%s: gives \"%s\" %zu jobs, but another entry reads its $result, which "
                         "needs exactly one",
                         path, entry->name, binder->numbering.taken_count);
    }
    return true;
}

bool spec_bind(struct spec *spec, const struct catalog *catalog, struct error *error)
{
    CLEANUP(binder_free)
    struct binder binder = {.spec = spec, .catalog = catalog, .numbering = {.spec = spec}};
    spec->target_count = 0;
    spec->job_count = 0;
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        struct entry *entry = &spec->entries[i];
        if (!bind_targets(&binder, entry, error) || !validate_target_count(&binder, entry, error) ||
            !bind_call(&binder, &entry->run, "call", error) ||
            !bind_call(&binder, (struct statement *)entry->undo, "undo.call", error)) {
            return error_prefix(error, "jobs[%u].", i);
        }
        if (!numbering_end_entry(&binder.numbering, error)) {
            return false;
        }
    }
    numbering_finish(&binder.numbering);
    return spec_validate_distinct_keys(spec, error) &&
           spec_validate_bound_statements(spec, error) && follow_ups_bind(spec, catalog, error);
}

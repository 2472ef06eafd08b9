#include "app/statements.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/text_file.h"
#include "base/memory.h"
#include "model/statement.h"

#define SUFFIX ".sql"

/* Editors and file managers leave hidden files such as .#charge.sql and ._charge.sql. */
static int is_statement(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix != NULL && strcasecmp(suffix, SUFFIX) == 0;
}

static bool load(const char *folder, const char *file, struct policy *policy,
                 struct setting *statements, struct error *error)
{
    CLEANUP(memory_release) char *path = memory_format("%s/%s", folder, file);
    CLEANUP(buffer_free) struct buffer sql = {0};
    const char *name = arena_bytes(&policy->arena, file, strlen(file) - strlen(SUFFIX));
    bool plain;

    for (size_t i = 0; i < policy->catalog.statement_count; i++) {
        if (strcmp(statements[i].name, name) == 0) {
            return error_set(error, ERROR_INVALID, "%s: another file is also named %s", path, name);
        }
    }
    if (!text_file_read(path, &sql, error)) {
        return false;
    }
    if (!statement_check(sql.data, &plain, error)) {
        return error_prefix(error, "%s: ", path);
    }
    if (statement_batch(sql.data) == 0) {
        return error_set(error, ERROR_INVALID,
                         "%s: the only mark is \"-- settle: batch N\", as the first line, with N "
                         "from 1 to %d",
                         path, SPEC_BATCH_MAX);
    }
    statements[policy->catalog.statement_count++] =
        (struct setting){name, arena_string(&policy->arena, sql.data)};
    return true;
}

bool statements_load(const char *folder, struct policy *policy, struct error *error)
{
    struct dirent **files;
    int count = scandir(folder, &files, is_statement, alphasort);
    bool loaded = true;

    if (count < 0) {
        return error_set(error, ERROR_INVALID, "%s: %s", folder, strerror(errno));
    }
    struct setting *statements = arena_array(&policy->arena, (size_t)count, sizeof *statements);
    policy->catalog.statements = statements;
    for (int i = 0; i < count; i++) {
        loaded = loaded && load(folder, files[i]->d_name, policy, statements, error);
        free(files[i]);
    }
    free(files);
    return loaded;
}

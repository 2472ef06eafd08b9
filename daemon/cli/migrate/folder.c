#include "cli/migrate/folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/base/input.h"
#include "cli/base/output.h"
#include "cli/migrate/version.h"
#include "model/lexer.h"
#include "model/spec.h"

#define FLYWAY "flyway"
#define HOW_TO_IGNORE "; if it is no migration, move it or give --ignore %s"

struct reading {
    const struct args *args;
    struct arena *arena;
    struct folder *folder;
    size_t passed_over; /* SQL files in subfolders */
    struct error *error;
};

static bool ends_in(const char *name, const char *end)
{
    return strlen(name) >= strlen(end) && strcasecmp(name + strlen(name) - strlen(end), end) == 0;
}

static bool is_ignored(const struct args *args, const char *name)
{
    size_t at = 0;
    for (const char *glob; (glob = args_next(args, "ignore", &at));) {
        if (fnmatch(glob, name, 0) == 0 || fnmatch(glob, basename(name), 0) == 0) {
            return true;
        }
    }
    return basename(name)[0] == '.';
}

/* The version in a name such as V1_2__users.sql, whose first letter is `kind`; or NULL. */
static const char *flyway_version(struct arena *arena, const char *name, char kind)
{
    const char *rest = name + 1;
    const char *version = name[0] == kind ? version_read(arena, &rest, "._") : NULL;
    return strncmp(rest, "__", 2) == 0 || strcasecmp(rest, ".sql") == 0 ? version : NULL;
}

/* Leaves `version` NULL if the name has none. */
static struct migration_file file_named(struct arena *arena, const char *name)
{
    const char *base = basename(name);
    struct migration_file file = {flyway_version(arena, base, 'V'), name, .tool = FLYWAY};
    if (strncmp(base, "R__", 3) == 0) {
        file.version =
            arena_format(arena, "R:%.*s", (int)(strlen(base) - strlen("R__.sql")), base + 3);
    }
    if (!file.version) {
        base += base[0] == 'V' || base[0] == 'v';
        bool is_date = fnmatch("[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*", base, 0) == 0;
        file.version = version_read(arena, &base, is_date ? ".-" : ".");
        file.tool = ends_in(name, ".up.sql") ? "golang-migrate" : NULL;
    }
    return file;
}

const char *folder_checksum(struct arena *arena, const char *text)
{
    CLEANUP(buffer_free) struct buffer plain = {0};
    for (const char *at = text; *at; at++) {
        size_t length = strcspn(at, "\r");
        buffer_add(&plain, at, length);
        at += length;
        if (!*at) {
            break;
        }
        buffer_add_string(&plain, at[1] == '\n' ? "" : "\n");
    }
    size_t length = plain.length;
    while (length > 0 && plain.data[length - 1] == '\n') {
        length--;
    }
    buffer_set_length(&plain, length);
    buffer_add_string(&plain, length > 0 ? "\n" : "");
    return checksum_of(arena, buffer_text(&plain), plain.length);
}

const char *folder_timestamp(void)
{
    static char text[TIMESTAMP_TEXT_SIZE];
    return *text ? text : timestamp_format(timestamp_now_us(), text);
}

/* A file that repeats has changed if a value that it may use has. */
static const char *with_values(const struct reading *reading, const char *text)
{
    struct arena *arena = reading->arena;
    const char *values = strstr(text, "${flyway:timestamp}") ? folder_timestamp() : "";
    size_t at = 0;
    for (const char *given; (given = args_next(reading->args, "variable", &at));) {
        if (strcasestr(text, arena_bytes(arena, given, strcspn(given, "=")))) {
            values = arena_format(arena, "%s%s\n", values, given);
        }
    }
    return arena_format(arena, "%s%s", values, text);
}

static void read_marks(struct migration_file *file, struct arena *arena)
{
    static const char *const marks[][2] = {
        {"+goose", "goose"}, {"migrate:up", "dbmate"}, {"+migrate", "sql-migrate"}};
    struct lexer lexer = {file->text};
    for (struct token token; (token = lexer_next_or_comment(&lexer)).type == TOKEN_COMMENT;) {
        const char *comment = input_trim(arena_bytes(arena, token.text + 2, token.length - 2));
        file->no_transaction |= strcasecmp(comment, "no-transaction") == 0;
        for (size_t i = 0; i < COUNT_OF(marks) && !file->tool; i++) {
            file->tool =
                strncasecmp(comment, marks[i][0], strlen(marks[i][0])) == 0 ? marks[i][1] : NULL;
        }
    }
}

/* Flyway's FILE.sql.conf. */
static bool read_conf(struct reading *reading, struct migration_file *file)
{
    const char *path = arena_format(reading->arena, "%s.conf", file->path);
    CLEANUP(buffer_free) struct buffer text = {0};
    if (access(path, F_OK) != 0) {
        return true;
    }
    if (!input_read(reading->args, path, INPUT_TEXT, &text, reading->error)) {
        return false;
    }
    for (char *rest = text.data, *value; (value = strsep(&rest, "\n"));) {
        const char *name = input_trim(strsep(&value, "="));
        value = value ? input_trim(value) : "";
        bool is_off = strcasecmp(value, "false") == 0;
        bool is_switch = is_off || strcasecmp(value, "true") == 0;
        if (is_switch && strcmp(name, "executeInTransaction") == 0) {
            file->no_transaction = is_off;
        } else if (is_switch && strcmp(name, "placeholderReplacement") == 0) {
            file->has_placeholders = !is_off;
        } else if (*name && *name != '#') {
            return error_set(
                reading->error, ERROR_INVALID,
                "%s: Settle takes only executeInTransaction and placeholderReplacement, "
                "each true or false, and not \"%s=%s\"",
                path, name, value);
        }
    }
    return true;
}

static bool add_file(struct reading *reading, struct migration_file file)
{
    struct folder *folder = reading->folder;
    CLEANUP(buffer_free) struct buffer text = {0};
    if (strlen(file.name) > SPEC_NAME_MAX ||
        text_valid_prefix(file.name, strlen(file.name)) < strlen(file.name)) {
        return error_set(reading->error, ERROR_INVALID,
                         "%s: the name must be UTF-8, of at most %d bytes", file.path,
                         SPEC_NAME_MAX);
    }
    if (!input_read(reading->args, file.path, INPUT_SQL, &text, reading->error)) {
        return false;
    }
    file.text = arena_string(reading->arena, buffer_text(&text));
    file.checksum = folder_checksum(reading->arena, version_repeats(file.version)
                                                        ? with_values(reading, file.text)
                                                        : file.text);
    file.has_placeholders =
        text_equal(file.tool, FLYWAY) && !args_has(reading->args, "no-placeholders");
    read_marks(&file, reading->arena);
    folder->files =
        arena_grow(reading->arena, folder->files, folder->count, &folder->capacity, sizeof file);
    folder->files[folder->count] = file;
    return read_conf(reading, &folder->files[folder->count++]);
}

/* Whether it lies beside migrations, under such a name, and is none. */
static bool is_bystander(struct arena *arena, const char *name)
{
    static const char *const ends[] = {".down.sql", ".sql.conf", "~",    ".bak", ".orig",
                                       ".md",       ".txt",      ".csv", ".json"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends_in(name, ends[i])) {
            return true;
        }
    }
    return flyway_version(arena, basename(name), 'U') != NULL;
}

/* Only Flyway reads subfolders. */
static bool take_file(struct reading *reading, const FTSENT *entry, const char *name)
{
    struct migration_file file = file_named(reading->arena, name);
    bool is_sql = ends_in(name, ".sql");
    file.path = arena_string(reading->arena, entry->fts_path);
    if (is_bystander(reading->arena, name) || (!is_sql && !file.version)) {
        return true;
    }
    if (entry->fts_level > 1 && !text_equal(file.tool, FLYWAY)) {
        reading->passed_over += is_sql;
        return true;
    }
    const char *word = shell_word(reading->arena, name);
    if (!file.version) {
        return error_set(reading->error, ERROR_INVALID,
                         "%s: its name does not begin with a version" HOW_TO_IGNORE, file.path,
                         word);
    }
    return is_sql ? add_file(reading, file)
                  : error_set(reading->error, ERROR_INVALID,
                              "%s: Settle runs only .sql files" HOW_TO_IGNORE, file.path, word);
}

static bool take_entry(struct reading *reading, FTS *tree, FTSENT *entry, size_t root_length)
{
    const char *below = entry->fts_path + (entry->fts_level > 0 ? root_length : entry->fts_pathlen);
    const char *name = arena_string(reading->arena, below + strspn(below, "/"));
    if (entry->fts_level > 0 && is_ignored(reading->args, name)) {
        fts_set(tree, entry, FTS_SKIP);
        return true;
    }
    if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
        return error_set(reading->error, ERROR_INVALID, "%s: %s", entry->fts_path,
                         strerror(entry->fts_errno));
    }
    if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC) {
        return true;
    }
    return entry->fts_level > 0
               ? take_file(reading, entry, name)
               : error_set(reading->error, ERROR_INVALID,
                           "%s is no folder; `settle run` runs a single file", entry->fts_path);
}

static int by_version(const void *left, const void *right)
{
    const struct migration_file *one = left;
    const struct migration_file *other = right;
    int order = version_compare(one->version, other->version);
    return order != 0 ? order : strcmp(one->name, other->name);
}

static bool put_in_order(struct folder *folder, struct error *error)
{
    qsort(folder->files, folder->count, sizeof *folder->files, by_version);
    for (size_t i = 0; i < folder->count; i++) {
        struct migration_file *file = &folder->files[i];
        if (folder_find(folder, file->version)) {
            return error_set(
                error, ERROR_INVALID,
                "%s and %s both have the version %s; give the one that is applied nowhere "
                "a new one",
                file[-1].name, file->name, file->version);
        }
        names_add(&folder->by_version, file->version, file);
        folder->newest = version_repeats(file->version) ? folder->newest : file->version;
    }
    return true;
}

bool folder_read(const struct args *args, const char *path, struct arena *arena,
                 struct folder *folder, struct error *error)
{
    struct reading reading = {args, arena, folder, .error = error};
    FTS *tree = fts_open((char *[]){arena_string(arena, path), NULL}, FTS_LOGICAL, NULL);
    bool read = tree || error_set(error, ERROR_INVALID, "\"%s\": %s", path, strerror(errno));
    for (FTSENT *entry; read && (entry = fts_read(tree));) {
        read = take_entry(&reading, tree, entry, strlen(path));
    }
    if (tree) {
        fts_close(tree);
    }
    if (read && reading.passed_over > 0) {
        say("%s in subfolders of %s %s passed over; --ignore with the subfolder's name says so too",
            counted(arena, (int64_t)reading.passed_over, "SQL file"), path,
            reading.passed_over == 1 ? "is" : "are");
    }
    if (read && folder->count == 0) {
        return error_set(error, ERROR_INVALID,
                         "%s has no migrations, such as 001_users.sql or V1__users.sql", path);
    }
    return read && put_in_order(folder, error);
}

void folder_free(struct folder *folder)
{
    names_free(&folder->by_version);
}

const struct migration_file *folder_find(const struct folder *folder, const char *version)
{
    return names_find(&folder->by_version, version, strlen(version));
}

bool folder_is_for(const struct folder *folder, const char *tool)
{
    for (size_t i = 0; i < folder->count; i++) {
        if (text_equal(folder->files[i].tool, tool)) {
            return true;
        }
    }
    return false;
}

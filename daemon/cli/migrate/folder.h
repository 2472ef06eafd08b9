/* A folder of migrations, as Flyway, goose, dbmate, golang-migrate or sql-migrate would read it. */
#pragma once

#include "cli/base/args.h"
#include "model/names.h"

struct migration_file {
    const char *version;
    const char *name; /* below the folder */
    const char *path;
    const char *tool; /* that it is written for, or NULL */
    const char *text;
    const char *checksum;
    bool no_transaction;   /* by a mark that sql_source does not know */
    bool has_placeholders; /* Flyway would fill its ${NAME} */
};

/* Begins zeroed. Its texts are in the arena that folder_read was given. */
struct folder {
    struct migration_file *files; /* in the order of their versions */
    size_t count, capacity;
    const char *newest; /* version that does not repeat, or NULL */
    struct names by_version;
};

/* Reads every file whole. Fails for a file that might be a migration and cannot be run as one. */
bool folder_read(const struct args *args, const char *path, struct arena *arena,
                 struct folder *folder, struct error *error);
void folder_free(struct folder *folder);
/* NULL if there is none. */
const struct migration_file *folder_find(const struct folder *folder, const char *version);
bool folder_is_for(const struct folder *folder, const char *tool);
/* What ${flyway:timestamp} stands for: the same throughout a command. */
const char *folder_timestamp(void);
/* Of the text without its kind of line ends, and without those at its end. */
const char *folder_checksum(struct arena *arena, const char *text);

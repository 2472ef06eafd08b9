/* The tables and other objects that a folder's statements name. */
#pragma once

#include "cli/compose/sql_source.h"
#include "cli/migrate/folder.h"
#include "model/request.h"

struct created_table {
    const char *name; /* quoted, and with its schema if the file gives one */
    const struct migration_file *file;
    bool may_exist; /* the file goes on although the table is there */
};

struct created_tables {
    struct created_table items[REQUEST_TABLES_MAX];
    size_t count;
};

/* The first that the folder creates, in that order. */
void objects_list_tables(const struct folder *folder, struct arena *arena,
                         struct created_tables *tables);
/* Puts the schema before each bare name that a statement drops, alters or truncates. If the schema
 * lacks it, that would otherwise be done to one of the same name later on the search_path. */
void objects_confine(struct source *source, const char *schema);

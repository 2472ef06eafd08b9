/* The tables, views and sequences that a folder creates, by which a tenant shows that it has been
 * migrated. */
#pragma once

#include "cli/migrate/folder.h"
#include "model/request.h"

struct created_table {
    const char *name; /* quoted, and with its schema if the file gives one */
    const struct migration_file *file;
};

struct created_tables {
    struct created_table items[REQUEST_TABLES_MAX];
    size_t count;
};

/* The first that the folder creates, in that order. */
void created_tables_list(const struct folder *folder, struct arena *arena,
                         struct created_tables *tables);

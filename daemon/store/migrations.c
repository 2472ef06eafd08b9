#include "store/migrations.h"

#include <string.h>

#include "base/memory.h"
#include "store/migrations.sql.h"

struct migration {
    const char *series;
    int version;
    const char *sql;
};

static const struct migration migrations[] = {
#include "migrations.inc"
};

static bool applies(const char *series, bool home)
{
    return home || strcmp(series, "journal") == 0;
}

static void name_wanted(struct pg_request *request, bool home)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(migrations); i++) {
        if (applies(migrations[i].series, home)) {
            CLEANUP(memory_release)
            char *name = memory_format("%s%d", migrations[i].series, migrations[i].version);
            pg_array_add(&names, pg_text(name));
        }
    }
    pg_request_query(request, SQL(name_wanted_migrations, .names = pg_array(&names)));
}

void store_migrate(struct pg_request *request, const struct migration_options *options)
{
    pg_request_query(request, SQL(wait_for_locks));
    pg_request_query(request, SQL(take_migration_turn));
    pg_request_query(request, SQL(check_schema_copy));
    name_wanted(request, options->home);
    pg_request_query(request, SQL(check_earlier_daemons));
    if (options->is_private) {
        pg_request_query(request, SQL(check_private_upgrade));
    }
    if (options->keeps_schema) {
        pg_request_query(request, SQL(check_schema_is_current));
    }
    if (!options->subscribers_ready) {
        pg_request_query(request, SQL(check_publications));
    }
    pg_request_query(request, SQL(widen_search_path));
    pg_request_query(request, SQL(create_schema));
    for (size_t i = 0; i < COUNT_OF(migrations); i++) {
        if (applies(migrations[i].series, options->home)) {
            pg_request_query(request, SQL(stage_migration, .series = pg_text(migrations[i].series),
                                          .version = pg_integer(migrations[i].version),
                                          .script = pg_text(migrations[i].sql)));
            pg_request_query(request, SQL(apply_migration));
        }
    }
    pg_request_query(request, SQL(narrow_search_path));
    pg_request_query(request, SQL(take_place, .is_new_target = pg_boolean(options->is_new_target)));
    pg_request_query(request, SQL(identify_database));
    pg_request_query(request, SQL(schema_versions));
}

static int latest_of(const char *series)
{
    int latest = 0;
    for (size_t i = 0; i < COUNT_OF(migrations); i++) {
        if (strcmp(migrations[i].series, series) == 0) {
            latest = migrations[i].version;
        }
    }
    return latest;
}

bool migrations_check(const struct pg_reply *reply, bool home, struct migrated *migrated,
                      struct error *error)
{
    if (reply->status != PG_OK) {
        *error = reply->error;
        return reply->status == PG_FAILED &&
               error_prefix(error, "cannot set up the schema \"settle\": ");
    }
    const PGresult *result = pg_result(reply, &sql_schema_versions);
    struct pg_row database = pg_first_row(reply, &sql_identify_database);
    *migrated = (struct migrated){.identity = pg_read_text(&database, "identity")};
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        const char *series = pg_read_text(&row, "series");
        int found = (int)pg_read_integer(&row, "version");
        if (applies(series, home) && found > latest_of(series)) {
            return error_set(error, ERROR_UNAVAILABLE,
                             "the schema \"settle\" is newer than this program: its %s migrations "
                             "go to %d, ours to %d; upgrade settled",
                             series, found, latest_of(series));
        }
        migrated->version += (uint32_t)found;
    }
    return migrated->identity ||
           error_set(error, ERROR_UNAVAILABLE,
                     "the table settle.identity is empty; restore it with the rest of the schema");
}

#include "store/migrations.h"

#include <string.h>

#include "base/memory.h"

struct migration {
    const char *series;
    int version;
    const char *sql;
};

static const struct migration migrations[] = {
#include "migrations.inc"
};

static const char patience_sql[] = "SELECT set_config('lock_timeout', '0', true)";
static const char lock_sql[] = "SELECT pg_advisory_xact_lock(1936028788, 1)";

/* An event trigger counts on the search path that other sessions have. What follows the migrations
 * in their transaction does not. */
static const char widen_path_sql[] =
    "SELECT set_config('search_path', concat_ws(',', 'pg_catalog',"
    " nullif(current_setting('settle.login_path', true), '')), true)"
    " WHERE EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D' AND evtevent <> 'login')";
static const char narrow_path_sql[] =
    "SELECT pg_catalog.set_config('search_path', 'pg_catalog', true)";

/* IF NOT EXISTS would need the right to create even when there is nothing to do. */
static const char begin_sql[] =
    "DO $$ BEGIN"
    " IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'settle') THEN"
    "  CREATE SCHEMA settle;"
    " END IF;"
    " IF NOT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('settle', 'migration'))"
    " THEN"
    "  CREATE TABLE settle.migration (series text, version integer,"
    "   applied_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (series, version));"
    " END IF;"
    " END $$";

/* A pipeline takes one statement at a time, and DO takes no parameter. */
static const char stage_sql[] =
    "WITH new AS (INSERT INTO settle.migration (series, version) VALUES ($1, $2)"
    " ON CONFLICT DO NOTHING RETURNING 1)"
    " SELECT set_config('settle.migration', coalesce((SELECT $3 FROM new), ''), true) IS NULL";
static const char apply_sql[] = "DO $$ BEGIN EXECUTE current_setting('settle.migration'); END $$";

static const char versions_sql[] = "SELECT series, max(version) FROM settle.migration GROUP BY 1";

static bool applies(const char *series, bool home)
{
    return home || strcmp(series, "journal") == 0;
}

void store_migrate(struct pg_request *request, bool home)
{
    store_add(request, patience_sql);
    store_add(request, lock_sql);
    store_add(request, widen_path_sql);
    store_add(request, begin_sql);
    for (size_t i = 0; i < COUNT_OF(migrations); i++) {
        if (applies(migrations[i].series, home)) {
            store_add(request, stage_sql);
            pg_bind_text(request, migrations[i].series);
            pg_bind_integer(request, migrations[i].version);
            pg_bind_text(request, migrations[i].sql);
            store_add(request, apply_sql);
        }
    }
    store_add(request, narrow_path_sql);
    store_add(request, versions_sql);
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

bool migrations_check(const struct pg_reply *reply, bool home, uint32_t *version,
                      struct error *error)
{
    const PGresult *result = reply->results[reply->count - 1];
    *version = 0;
    for (int i = 0; i < PQntuples(result); i++) {
        struct row row = row_at(result, i);
        const char *series = row_text(&row);
        int found = (int)row_integer(&row);
        if (applies(series, home) && found > latest_of(series)) {
            return error_set(error, ERROR_UNAVAILABLE,
                             "the schema \"settle\" is newer than this program: its %s migrations "
                             "go to %d, ours to %d; upgrade settled",
                             series, found, latest_of(series));
        }
        *version += (uint32_t)found;
    }
    return true;
}

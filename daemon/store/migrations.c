#include "store/migrations.h"

#include <string.h>

#include "base/memory.h"
#include "store/routes.h"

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

/* A copy of the schema must be whole, and must no longer be fed by its original. pg_restore adds
 * the primary keys after the rows. */
static const char check_copy_sql[] =
    "DO $$ BEGIN"
    " IF to_regclass('settle.migration') IS NULL THEN"
    "  RETURN;"
    " ELSIF EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid"
    "   WHERE relnamespace = 'settle'::regnamespace"
    "   AND srsubid IN (SELECT oid FROM pg_subscription WHERE subenabled)) THEN"
    "  RAISE 'its tables are replicated from another database; to use this one in its place, stop"
    " the daemons there, let this one catch up, and run ALTER SUBSCRIPTION ... DISABLE here';"
    " ELSIF EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid"
    "   WHERE relnamespace = 'settle'::regnamespace AND srsubstate NOT IN ('s', 'r')) THEN"
    "  RAISE 'a subscription has not finished copying its tables, so keys would be missing; let it"
    " finish (see pg_subscription_rel), and disable it then';"
    " ELSIF NOT EXISTS (SELECT FROM settle.migration) THEN"
    "  RAISE 'it is a copy without its rows, as pg_dump --schema-only makes; unless a restore is"
    " under way, run DROP SCHEMA settle CASCADE in this database';"
    " ELSIF EXISTS (SELECT FROM pg_class c WHERE relnamespace = 'settle'::regnamespace"
    "   AND relname IN ('migration', 'journal_entry', 'journal_batch', 'job_key', 'spec',"
    "    'progress', 'outcome') AND NOT EXISTS ("
    "    SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')) THEN"
    "  RAISE 'its tables lack their primary keys; let the restore finish, or repeat it';"
    " END IF;"
    " END $$";

/* The next two checks apply only if some of the migrations in $1 have yet to be made. */
static const char wanted_sql[] = "SELECT set_config('settle.wanted', $1, true)";
#define IF_ANY_IS_WANTED(statements)                                                               \
    "DO $$ DECLARE found_text text; BEGIN"                                                         \
    " IF to_regclass('settle.migration') IS NOT NULL THEN"                                         \
    "  IF current_setting('settle.wanted')::text[]"                                                \
    "    <@ ARRAY(SELECT series || version FROM settle.migration) THEN"                            \
    "   RETURN;"                                                                                   \
    "  END IF;"                                                                                    \
    " END IF;" statements " END $$"

/* clang-format off */
/* A daemon of an earlier version would go on writing what the new schema takes differently. */
static const char check_daemons_sql[] = IF_ANY_IS_WANTED(
    " IF to_regclass('settle.node') IS NULL THEN"
    "  RETURN;"
    " END IF;"
    " SELECT format('pid %s on %s', pid, host) INTO found_text FROM settle.node"
    "  WHERE NOT pg_try_advisory_xact_lock_shared(id) LIMIT 1;"
    " IF FOUND THEN"
    "  RAISE 'it must be upgraded, and a daemon of an earlier version (%) still uses it; stop all of"
    " those', found_text;"
    " END IF;");

/* A subscriber stops for good at the first row of a table or a column that it does not have. */
static const char check_publications_sql[] = IF_ANY_IS_WANTED(
    " SELECT pubname INTO found_text FROM pg_publication WHERE puballtables"
    "  UNION ALL SELECT pubname FROM pg_publication_tables WHERE schemaname = 'settle' LIMIT 1;"
    " IF FOUND THEN"
    "  RAISE 'the publication \"%\" would send Settle''s new tables and columns to subscribers that"
    " lack them, which stops their replication; create them there, then set subscribers_ready ="
    " true (see \"Logical replication\" in the manual)', found_text;"
    " END IF;");
/* clang-format on */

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

static void name_wanted(struct pg_request *request, bool home)
{
    struct buffer wanted = {0};
    for (size_t i = 0; i < COUNT_OF(migrations); i++) {
        if (applies(migrations[i].series, home)) {
            CLEANUP(memory_release)
            char *name = memory_format("%s%d", migrations[i].series, migrations[i].version);
            list_add_text(&wanted, name);
        }
    }
    store_add(request, wanted_sql);
    bind_list(request, &wanted);
}

void store_migrate(struct pg_request *request, const struct migration_options *options)
{
    bool home = options->home;
    store_add(request, patience_sql);
    store_add(request, lock_sql);
    store_add(request, check_copy_sql);
    name_wanted(request, home);
    store_add(request, check_daemons_sql);
    if (!options->subscribers_ready) {
        store_add(request, check_publications_sql);
    }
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
    store_add(request, "SELECT settle.take_place($1)");
    bind_boolean(request, options->is_new_target);
    store_identify(request);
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

bool migrations_check(const struct pg_reply *reply, bool home, struct migrated *migrated,
                      struct error *error)
{
    if (reply->status != PG_OK) {
        *error = reply->error;
        return reply->status == PG_FAILED &&
               error_prefix(error, "cannot set up the schema \"settle\": ");
    }
    const PGresult *result = reply->results[reply->count - 1];
    struct row identity = row_at(reply->results[reply->count - 2], 0);
    *migrated = (struct migrated){.identity = row_text(&identity)};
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
        migrated->version += (uint32_t)found;
    }
    return migrated->identity ||
           error_set(error, ERROR_UNAVAILABLE,
                     "the table settle.identity is empty; restore it with the rest of the schema");
}

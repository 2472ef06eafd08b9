#include "cli/compose/group_flags.h"

#include <inttypes.h>
#include <string.h>

#include "base/id.h"
#include "base/memory.h"
#include "cli/base/output.h"
#include "cli/compose/follow_up_flags.h"
#include "cli/compose/sql_source.h"
#include "model/glob.h"
#include "json/write.h"

#define OWN_RESULT "$result."

const struct flag key_flags[] = {
    {"key", 'k', FLAG_TEXT, "KEY", NULL,
     "names the work: the same key with the same work never runs it twice"},
    {"new-key", 0, FLAG_SWITCH, NULL, NULL, "make up a key and print it"},
    {"run-at", 0, FLAG_TEXT, "TIME", "run_at", "start no earlier, as in 2026-03-01T02:00:00Z"},
    {0},
};

const struct flag group_flags[] = {
    {"correlation-id", 0, FLAG_TEXT, "ID", "correlation_id",
     "your trace id, for logs and reconcile"},
    {"mode", 0, FLAG_CHOICE, "all|all_settled|race|any", "mode", "what decides the verdict"},
    {"on-verdict", 0, FLAG_CHOICE, "cancel|continue", "on_verdict",
     "what becomes of the jobs left after the verdict (cancel; with --in-order, continue)"},
    {"signal", 0, FLAG_LIST, "NAME", "signals", "an abort signal to listen to; may be repeated"},
    {"atomic", 0, FLAG_SWITCH, NULL, "atomic", "run all jobs in one transaction"},
    {"queue", 0, FLAG_TEXT, "NAME", "queue", "the queue to run in"},
    {"tenant", 0, FLAG_TEXT, "NAME", "tenant", "whose work it is; a queue's tenants take turns"},
    {"sequence", 0, FLAG_TEXT, "NAME", "sequence",
     "start once the earlier groups of this name have settled"},
    {"on-failure", 0, FLAG_CHOICE, "hold|continue", "on_failure",
     "whether a failure holds the later groups of the sequence (hold)"},
    {"priority", 0, FLAG_INTEGER, "N", "priority", "higher runs first (0)"},
    {"after-group", 0, FLAG_LIST, "KEY", "after",
     "start once that group has succeeded, and be cancelled if it fails; may be repeated"},
    {0},
};

const struct flag guard_flags[] = {
    {"concurrency", 'j', FLAG_COUNT, "N", NULL,
     "most jobs running at once, or with --in-order most targets (1); 0 is no limit"},
    {"in-order", 0, FLAG_SWITCH, NULL, NULL,
     "each target runs its jobs in order and stops at its first failure"},
    {"any-order", 0, FLAG_SWITCH, NULL, NULL,
     "several statements on several targets do not depend on each other"},
    {"rate", 0, FLAG_NUMBER, "N", "rate", "most job starts a second"},
    {"deadline", 0, FLAG_DURATION, "DURATION", "deadline", "abort the group after this long"},
    {"max-failures", 0, FLAG_COUNT, "N", "max_failures", "abort when this many jobs are rejected"},
    {"hold-while", 0, FLAG_TEXT, "SQL", "hold_while",
     "start no job while this query is true or fails"},
    {"max-replica-lag", 0, FLAG_DURATION, "DURATION", NULL,
     "start no job while a standby is further behind than this"},
    {"max-wal-rate", 0, FLAG_TEXT, "SIZE", "max_wal_rate",
     "write no more WAL than this in a second, such as 20MB"},
    {"undo-on", 0, FLAG_CHOICE, "rejected|request", "undo_on",
     "undo when the group is rejected (run's default), or only on `settle undo` (map's)"},
    {"retain", 0, FLAG_TEXT, "DURATION", "retain",
     "free the key and report after this long, or \"forever\" (report 30d, key for ever)"},
    {0},
};

const struct flag job_flags[] = {
    {"target", 't', FLAG_LIST, "NAME", "targets",
     "a configured database, or a glob such as 'tenant_*'; may be repeated"},
    {"isolation", 0, FLAG_TEXT, "LEVEL", "isolation",
     "read_committed, repeatable_read or serializable"},
    {"read-only", 0, FLAG_SWITCH, NULL, "read_only", "refuse writes"},
    {"no-transaction", 0, FLAG_SWITCH, NULL, NULL,
     "for VACUUM, CREATE INDEX CONCURRENTLY and the like: started at most once"},
    {0},
};

const struct flag job_guard_flags[] = {
    {"timeout", 0, FLAG_DURATION, "DURATION", "timeout", "cancel an attempt after this long"},
    {"set", 0, FLAG_LIST, "NAME=VALUE", NULL,
     "a setting, such as lock_timeout=2s; may be repeated"},
    {"expect-rows", 0, FLAG_TEXT, "N|MIN..MAX", NULL,
     "roll back and reject a job that changes another number of rows"},
    {0},
};

const struct flag job_retry_flags[] = {
    {"attempts", 0, FLAG_COUNT, "N", "attempts", "most attempts for a job (5)"},
    {"backoff", 0, FLAG_DURATION, "DURATION", "backoff",
     "the first pause between attempts (100ms)"},
    {"max-backoff", 0, FLAG_DURATION, "DURATION", "max_backoff", "the longest pause (30s)"},
    {"retry-on", 0, FLAG_LIST, "CODE", "on",
     "a SQLSTATE, its class, or \"timeout\"; may be repeated (40001, 40P01, 55P03)"},
    {0},
};

const struct flag statement_flags[] = {
    {"param", 'p', FLAG_LIST, "VALUE", "params", "the next of $1, $2...; may be repeated"},
    {"name", 0, FLAG_TEXT, "NAME", NULL, "the job's name (a file's name, or how the SQL begins)"},
    {"after", 0, FLAG_LIST, "NAME", "after", "start when that job is fulfilled; may be repeated"},
    {"job-key", 0, FLAG_TEXT, "KEY", "key", "the effect's own key, which holds across groups"},
    {0},
};

const struct flag undo_flags[] = {
    {"undo", 0, FLAG_TEXT, "SQL", "sql",
     "the statement that compensates; $1, $2... are the job's own parameters"},
    {"undo-call", 0, FLAG_TEXT, "NAME", "call", "the same as a named statement"},
    {"undo-param", 0, FLAG_LIST, "VALUE", NULL,
     "the undo's parameters instead: a value, '$2' for the job's second, or '$result.COLUMN'"},
    {0},
};

static bool parse_expected_rows(const char *text, int64_t *min, int64_t *max)
{
    const char *dots = strstr(text, "..");
    CLEANUP(memory_release)
    char *first = memory_bytes(text, dots ? (size_t)(dots - text) : strlen(text));
    return integer_parse(first, min) && integer_parse(dots ? dots + 2 : text, max) && *min >= 0 &&
           *min <= *max;
}

bool group_check_flags(const struct args *args, struct error *error)
{
    const char *rows = args_text(args, "expect-rows");
    int64_t min, max;
    if (rows && !parse_expected_rows(rows, &min, &max)) {
        return error_set(
            error, ERROR_INVALID,
            "--expect-rows: \"%s\" is neither a number of rows nor two in rising order, "
            "such as 0..5000",
            rows);
    }
    if (!follow_up_flags_check(args, error)) {
        return false;
    }
    size_t at = 0;
    for (const char *setting; (setting = args_next(args, "set", &at));) {
        if (!strchr(setting, '=')) {
            return error_set(error, ERROR_INVALID, "--set: \"%s\" is not NAME=VALUE", setting);
        }
    }
    return true;
}

bool group_may_have_several_targets(const struct args *args)
{
    const char *target = args_text(args, "target");
    return args_count(args, "target") > 1 || (target && is_glob(target));
}

const char *group_key(struct cli *cli, const char *from_file, bool dry_run, struct error *error)
{
    const char *key = args_text(cli->args, "key");
    bool wants_new = args_has(cli->args, "new-key");
    if (key || (from_file && !wants_new)) {
        return key ? key : from_file;
    }
    if (!wants_new && !dry_run) {
        error_set(error, ERROR_INVALID,
                  "a key is required, so that running the command twice cannot do the work twice: "
                  "give -k KEY, or --new-key to have one made");
        return NULL;
    }
    char id[ID_TEXT_SIZE];
    key = arena_string(&cli->arena, id_format(id_new(), id));
    if (!dry_run) {
        say("the key is %s", key);
    }
    return key;
}

void group_put_fields(const struct args *args, const char *key, struct group_order usual,
                      struct buffer *out)
{
    json_put_string(out, "key", key);
    args_put_fields(args, key_flags, out);
    args_put_fields(args, group_flags, out);
    follow_up_flags_put(args, out);
    group_put_guards(args, usual, out);
}

void group_put_guards(const struct args *args, struct group_order usual, struct buffer *out)
{
    args_put_fields(args, guard_flags, out);
    bool atomic = args_has(args, "atomic");
    if (args_has(args, "any-order")) {
        json_put_boolean(out, "in_order", false);
    } else if (args_has(args, "in-order") || (usual.in_order && !atomic)) {
        json_put_boolean(out, "in_order", true);
    }
    int64_t concurrency = args_number(args, "concurrency", usual.one_at_a_time && !atomic);
    if (concurrency > 0) {
        json_put_integer(out, "concurrency", concurrency);
    } else if (args_has(args, "concurrency")) {
        json_put_null(out, "concurrency");
    }
    if (args_has(args, "max-replica-lag")) {
        CLEANUP(memory_release)
        char *query = memory_format("SELECT settle.replica_lag() > interval '%" PRId64 " ms'",
                                    args_number(args, "max-replica-lag", 0));
        json_put_string(out, "hold_while", query);
    }
}

void group_put_settings(const struct args *args, struct buffer *out)
{
    size_t at = 0;
    json_begin_object(out, "settings");
    for (const char *setting; (setting = args_next(args, "set", &at));) {
        size_t length = strcspn(setting, "=");
        CLEANUP(memory_release) char *name = memory_bytes(setting, length);
        json_put_string(out, name, setting + length + 1);
    }
    json_end_object(out);
}

void group_put_job_fields(const struct args *args, struct buffer *out)
{
    int64_t min, max;
    args_put_fields(args, job_flags, out);
    args_put_fields(args, job_guard_flags, out);
    if (args_has(args, "expect-rows") &&
        parse_expected_rows(args_text(args, "expect-rows"), &min, &max)) {
        json_begin_object(out, "expect_rows");
        json_put_integer(out, "min", min);
        json_put_integer(out, "max", max);
        json_end_object(out);
    }
    if (args_has(args, "set")) {
        group_put_settings(args, out);
    }
    if (args_has(args, "no-transaction")) {
        json_put_boolean(out, "transactional", false);
    }
    if (args_any_of(args, job_retry_flags)) {
        json_begin_object(out, "retry");
        args_put_fields(args, job_retry_flags, out);
        json_end_object(out);
    }
}

static void put_own_param(struct buffer *out, int64_t number)
{
    json_begin_object(out, NULL);
    json_put_integer(out, "$param", number);
    json_end_object(out);
}

static void put_undo_param(struct buffer *out, const char *entry, const char *value)
{
    int64_t number;
    if (value[0] == '$' && integer_parse(value + 1, &number)) {
        put_own_param(out, number);
    } else if (strncmp(value, OWN_RESULT, strlen(OWN_RESULT)) == 0) {
        CLEANUP(memory_release)
        char *reference = memory_format("%s%s%s", entry ? entry : "", entry ? "." : "",
                                        value + strlen(OWN_RESULT));
        json_begin_object(out, NULL);
        json_put_string(out, "$result", reference);
        json_end_object(out);
    } else {
        json_put_string(out, NULL, value);
    }
}

bool group_put_undo(const struct args *args, const struct args *own, const char *entry,
                    size_t param_count, struct buffer *out, struct error *error)
{
    if (!args_any_of(own, undo_flags)) {
        return true;
    }
    size_t used = param_count;
    if (args_has(own, "undo") && !source_count_params(args, args_text(own, "undo"), &used, error)) {
        return error_prefix(error, "--undo: ");
    }
    size_t own_count = args_has(own, "undo-param") ? 0 : used;
    if (own_count > param_count) {
        return error_set(error, ERROR_INVALID,
                         "--undo uses $%zu, which the job does not have; give --undo-param",
                         own_count);
    }
    json_begin_object(out, "undo");
    args_put_fields(own, undo_flags, out);
    json_begin_array(out, "params");
    for (size_t i = 0; i < own_count; i++) {
        put_own_param(out, (int64_t)i + 1);
    }
    size_t at = 0;
    for (const char *value; (value = args_next(own, "undo-param", &at));) {
        put_undo_param(out, entry, value);
    }
    json_end_array(out);
    json_end_object(out);
    return true;
}

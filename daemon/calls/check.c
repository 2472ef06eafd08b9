/* `check`: what a group would run and, with `prepare`, what its targets make of each statement. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "calls/methods.h"
#include "calls/replay.h"
#include "protocol/report_json.h"
#include "runner/probe.h"
#include "store/money.h"
#include "json/write.h"

enum {
    STATEMENTS_AT_ONCE = 8,
    PROBE_TIMEOUT_MS = 10000,
    SAMPLE_ROWS = 1000, /* in the chunk that is explained, if its size is not fixed */
};

/* One entry's statement or undo, on one of its targets. */
struct place {
    uint32_t entry;
    enum step_kind kind;
    uint32_t target; /* among the entry's */
};

struct statement_check {
    struct check *check;
    struct place place;
    struct step step;
    struct detail *detail; /* NULL if it has not been prepared */
    struct cut *cut;       /* that comes first, for a remainder; or NULL */
    bool has_cut;
    char money_mark[2]; /* empty if it is not known */
};

struct check {
    struct call *call;
    const struct spec *spec;
    struct group_row taken; /* of the group that has the key */
    struct buffer out;
    struct place next;
    struct statement_check statements[STATEMENTS_AT_ONCE];
    size_t statement_count;
    size_t unanswered;
    char **errors; /* for each of the spec's targets: why it is out of reach, or NULL */
};

static void check_free(struct check *check)
{
    for (size_t i = 0; i < check->statement_count; i++) {
        detail_free(check->statements[i].detail);
        cut_free(check->statements[i].cut);
    }
    group_row_clear(&check->taken);
    buffer_free(&check->out);
    free(check);
}

static uint32_t target_of(const struct spec *spec, struct place place)
{
    return spec->entries[place.entry].targets[place.target];
}

static struct place place_after(const struct spec *spec, struct place place)
{
    const struct entry *entry = &spec->entries[place.entry];
    if (place.target + 1 < entry->target_count) {
        return (struct place){place.entry, place.kind, place.target + 1};
    }
    if (place.kind == STEP_DO && entry->undo) {
        return (struct place){place.entry, STEP_UNDO};
    }
    return (struct place){place.entry + 1, STEP_DO};
}

static void put_after(struct buffer *out, const struct spec *spec, const struct entry *entry)
{
    json_begin_array(out, "after");
    for (uint32_t i = 0; i < entry->after_count; i++) {
        json_put_string(out, NULL, spec->entries[entry->after[i]].name);
    }
    json_end_array(out);
}

static void put_unavailable(struct buffer *out, const char *unreachable)
{
    json_begin_object(out, "error");
    json_put_string(out, "code", error_code_name(ERROR_UNAVAILABLE));
    json_put_null(out, "sqlstate");
    json_put_string(out, "message", unreachable);
    json_put_null(out, "detail");
    json_put_null(out, "hint");
    json_end_object(out);
}

/* Of a group that grows, as much as its first cut has shown. */
static void put_jobs(struct buffer *out, const struct spec *spec, const struct entry *entry,
                     const struct statement_check *statement)
{
    const struct cut *cut = statement->cut;
    bool has_cut = cut && cut->count > 0;
    if (!spec->growth) {
        json_put_integer(out, "jobs", entry->row_count);
        return;
    }
    json_put_integer_if(out, "jobs", has_cut && entry->expansion == EXPANSION_DATES,
                        has_cut ? (int64_t)cut->count : 0);
    if (has_cut && cut->columns) {
        json_put_raw(out, "query_columns", cut->columns);
    }
    if (has_cut && cut->table_key) {
        json_put_value(out, "table_index", json_member(json_trusted(cut->table_key), "index"));
        json_put_integer(out, "table_rows",
                         cut->jobs[0].size + (cut->count > 1 ? cut->jobs[1].size : 0));
    }
}

static void put_statement(struct check *check, const struct statement_check *statement)
{
    static const char *const of_types[] = {"parameter_types", "parameter_base_types", "date_order"};
    struct buffer *out = &check->out;
    const struct entry *entry = &check->spec->entries[statement->place.entry];
    const struct detail *detail = statement->detail;
    uint32_t target = target_of(check->spec, statement->place);
    json_begin_object(out, NULL);
    json_put_integer(out, "entry", statement->place.entry);
    json_put_string(out, "name", entry->name);
    put_after(out, check->spec, entry);
    json_put_string(out, "target", check->spec->targets[target]);
    put_jobs(out, check->spec, entry, statement);
    json_put_boolean(out, "undo", statement->place.kind == STEP_UNDO);
    for (size_t i = 0; i < COUNT_OF(of_types); i++) {
        json_put_value(out, of_types[i],
                       json_member(json_trusted(detail ? detail->columns : NULL), of_types[i]));
    }
    json_put_string(out, "money_decimal_mark",
                    statement->money_mark[0] ? statement->money_mark : NULL);
    json_put_raw(out, "plan", detail ? detail->rows : NULL);
    bool lacks_mark =
        check->call->request->money && !statement->money_mark[0] && !(detail && detail->message);
    if ((!detail || lacks_mark) && check->errors[target]) {
        put_unavailable(out, check->errors[target]);
    } else {
        report_put_error(out, "error", detail);
    }
    json_end_object(out);
}

static void go_on(struct check *check);

/* `unreachable` is NULL if the target did answer. */
static void end_question(struct statement_check *statement, const char *unreachable)
{
    struct check *check = statement->check;
    char **known = &check->errors[target_of(check->spec, statement->place)];
    if (!*known) {
        *known = arena_string(&check->call->request->arena, unreachable);
    }
    if (--check->unanswered == 0) {
        go_on(check);
    }
}

static void on_probed(void *context, struct detail *detail, const char *unreachable);

static void probe(struct statement_check *statement, struct cut *cut)
{
    struct check *check = statement->check;
    struct work work = {.purpose = WORK_EXPLAIN,
                        .spec = check->spec,
                        .kind = cut ? STEP_DO : statement->place.kind,
                        .steps = &statement->step,
                        .step_count = 1,
                        .cut = cut,
                        .timeout_ms = PROBE_TIMEOUT_MS};
    const char *target = check->spec->targets[target_of(check->spec, statement->place)];
    probe_run(target_named(check->call->runner, target), &work, on_probed, statement);
}

/* The statement is prepared for the first job that the cut has found. */
static bool goes_on_after_cut(struct statement_check *statement, const struct detail *detail)
{
    const struct call *call = statement->check->call;
    const struct cut *cut = statement->cut;
    if (!cut || statement->has_cut || !detail || detail->failure != FAILURE_NONE) {
        return false;
    }
    struct grown_job first = cut->jobs[0];
    first.target = target_of(statement->check->spec, statement->place);
    growth_put(call->request->spec->growth, cut->job, first, cut->table_key);
    statement->has_cut = true;
    return home_node(call->home) && !call->home->closing;
}

static void on_probed(void *context, struct detail *detail, const char *unreachable)
{
    struct statement_check *statement = context;
    if (goes_on_after_cut(statement, detail)) {
        detail_free(detail);
        probe(statement, NULL);
        return;
    }
    statement->detail = detail;
    end_question(statement, detail        ? NULL
                            : unreachable ? unreachable
                                          : "the target is out of reach");
}

static void on_money_mark(void *context, const struct pg_reply *reply)
{
    struct statement_check *statement = context;
    if (reply->status == PG_OK) {
        struct pg_row row = pg_first_row(reply, &sql_money_mark);
        pg_read_copy(&row, "mark", statement->money_mark, sizeof statement->money_mark);
    }
    end_question(statement, reply->status == PG_OK ? NULL : reply->error.message);
}

/* Not on a job connection, so that the answer comes at once however busy the target is. */
static void ask_for_money_mark(struct statement_check *statement, const struct entry *entry)
{
    struct check *check = statement->check;
    const char *target = check->spec->targets[target_of(check->spec, statement->place)];
    struct pg_request *request = pg_request_new();
    store_money_mark(request, entry);
    pg_request_set_timeout(request, PROBE_TIMEOUT_MS);
    check->unanswered++;
    pg_pool_send(target_reads(target_named(check->call->runner, target)), request, on_money_mark,
                 statement);
}

static void begin_statement(struct check *check, struct place place)
{
    const struct entry *entry = &check->spec->entries[place.entry];
    uint32_t target = target_of(check->spec, place);
    struct statement_check *statement = &check->statements[check->statement_count++];
    *statement = (struct statement_check){
        check, place, {.job = entry->first_job + place.target * entry->row_count, .attempts = 1}};
    if (entry->row_count == 0 || check->errors[target]) {
        return;
    }
    if (check->call->request->money) {
        ask_for_money_mark(statement, entry);
    }
    if (!check->call->request->prepare) {
        return;
    }
    if (check->spec->growth && entry->expansion != EXPANSION_REPEAT) {
        statement->cut = cut_new(statement->step.job);
        statement->cut->chunk_size = entry->table.chunk ? entry->table.chunk : SAMPLE_ROWS;
        statement->cut->chunks_max = 1;
    }
    check->unanswered++;
    probe(statement, statement->cut);
}

static void put_statements(struct check *check)
{
    for (size_t i = 0; i < check->statement_count; i++) {
        put_statement(check, &check->statements[i]);
        detail_free(check->statements[i].detail);
        cut_free(check->statements[i].cut);
    }
    check->statement_count = 0;
}

static void go_on(struct check *check)
{
    struct call *call = check->call;
    uint32_t entry_count = check->spec->entry_count;
    if (call->home->closing || !home_node(call->home) || !call->answer) {
        check_free(check);
        call_refuse(call, ERROR_UNAVAILABLE, "the daemon lost its database during the check");
        return;
    }
    put_statements(check);
    while (check->next.entry < entry_count && check->out.length < PAGE_BYTES_MAX) {
        while (check->next.entry < entry_count && check->statement_count < STATEMENTS_AT_ONCE) {
            begin_statement(check, check->next);
            check->next = place_after(check->spec, check->next);
        }
        if (check->unanswered > 0) {
            return;
        }
        put_statements(check);
    }
    json_end_array(&check->out);
    json_put_boolean(&check->out, "truncated", check->next.entry < entry_count);
    json_end_object(&check->out);
    struct buffer result = check->out;
    check->out = (struct buffer){0};
    check_free(check);
    call_succeed(call, &result);
}

static void put_existing(struct check *check, const char *existing, const char *conflict)
{
    json_put_string(&check->out, "existing", existing);
    json_put_string(&check->out, "conflict", conflict);
    replay_put_differences(&check->out, check->call);
    json_begin_array(&check->out, "entries");
    go_on(check);
}

static void on_judged(void *context, enum likeness likeness, const struct error *error)
{
    struct check *check = context;
    struct call *call = check->call;
    if (likeness == LIKENESS_SAME) {
        put_existing(check, "same", NULL);
    } else if (likeness == LIKENESS_OTHER) {
        put_existing(check, "conflict", error->message);
    } else {
        check_free(check);
        if (likeness == LIKENESS_GONE) {
            check_begin(call);
        } else {
            call_fail(call, error);
        }
    }
}

/* Another user's group is a conflict whatever its work, which is not the caller's to learn. */
static void look_at_key(struct check *check, const PGresult *rows)
{
    const struct request *request = check->call->request;
    struct call *call = check->call;
    bool taken = group_row_read(rows, 0, &check->taken);
    if (!taken && request->refusal) {
        check_free(check);
        call_refuse(call, ERROR_INVALID, "%s", request->refusal);
    } else if (!taken) {
        put_existing(check, NULL, NULL);
    } else if (!request->admin && strcmp(check->taken.user, request->user) != 0) {
        put_existing(check, "conflict", "the key belongs to another user");
    } else {
        replay_judge(check->call, &check->taken, on_judged, check);
    }
}

static void on_row(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    if (!call_check(call, reply)) {
        return;
    }
    struct spec *spec = call->request->spec;
    if (!spec->correlation_id) {
        spec->correlation_id = "check";
    }
    struct check *check = memory_zeroed(1, sizeof *check);
    check->call = call;
    check->spec = spec;
    check->errors = arena_array(&call->request->arena, spec->target_count, sizeof *check->errors);
    json_begin_object(&check->out, NULL);
    json_put_boolean(&check->out, "valid", true);
    json_put_string(&check->out, "key", spec->key);
    json_put_integer_if(&check->out, "total", !spec->growth, spec->job_count);
    look_at_key(check, pg_result(reply, &sql_group_by_key));
}

void check_begin(struct call *call)
{
    struct pg_request *request = pg_request_new();
    store_group_row_by_key(request, call->request->spec->key);
    call_read(call, request, on_row);
}

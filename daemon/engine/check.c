/* `check`: what a group would run and, with `prepare`, what its targets make of each statement. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/call.h"
#include "engine/replay.h"
#include "engine/target.h"
#include "protocol/report_json.h"
#include "store/money.h"
#include "json/write.h"

enum {
    PROBES_AT_ONCE = 8,
    PROBE_TIMEOUT_MS = 10000,
};

/* One entry's statement or undo, on one of its targets. */
struct place {
    uint32_t entry;
    enum step_kind kind;
    uint32_t target; /* among the entry's */
};

struct trial {
    struct check *check;
    struct place place;
    struct step step;
    struct detail *detail; /* NULL if it has not been prepared */
    char money_mark[2];    /* empty if it is not known */
};

struct check {
    struct call *call;
    const struct spec *spec;
    struct group_row taken; /* of the group that has the key */
    struct buffer out;
    struct place next;
    struct trial trials[PROBES_AT_ONCE];
    size_t trial_count;
    size_t unanswered;
    char **troubles; /* for each of the spec's targets: why it is out of reach, or NULL */
};

static void check_free(struct check *check)
{
    for (size_t i = 0; i < check->trial_count; i++) {
        detail_free(check->trials[i].detail);
    }
    for (uint32_t i = 0; i < check->spec->target_count; i++) {
        free(check->troubles[i]);
    }
    free(check->troubles);
    group_row_clear(&check->taken);
    buffer_free(&check->out);
    free(check);
}

static uint32_t target_at(const struct spec *spec, struct place place)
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

static void put_unavailable(struct buffer *out, const char *trouble)
{
    json_begin_object(out, "error");
    json_put_string(out, "code", error_code_name(ERROR_UNAVAILABLE));
    json_put_null(out, "sqlstate");
    json_put_string(out, "message", trouble);
    json_put_null(out, "detail");
    json_put_null(out, "hint");
    json_end_object(out);
}

static void put_trial(struct check *check, const struct trial *trial)
{
    static const char *const of_types[] = {"parameter_types", "parameter_base_types", "date_order"};
    struct buffer *out = &check->out;
    const struct entry *entry = &check->spec->entries[trial->place.entry];
    const struct detail *detail = trial->detail;
    uint32_t target = target_at(check->spec, trial->place);
    json_begin_object(out, NULL);
    json_put_integer(out, "entry", trial->place.entry);
    json_put_string(out, "name", entry->name);
    put_after(out, check->spec, entry);
    json_put_string(out, "target", check->spec->targets[target]);
    json_put_integer(out, "jobs", entry->row_count);
    json_put_boolean(out, "undo", trial->place.kind == STEP_UNDO);
    for (size_t i = 0; i < COUNT_OF(of_types); i++) {
        json_put_value(out, of_types[i],
                       json_member(json_trusted(detail ? detail->columns : NULL), of_types[i]));
    }
    json_put_string(out, "money_decimal_mark", trial->money_mark[0] ? trial->money_mark : NULL);
    json_put_raw(out, "plan", detail ? detail->rows : NULL);
    bool lacks_mark =
        check->call->request->money && !trial->money_mark[0] && !(detail && detail->message);
    if ((!detail || lacks_mark) && check->troubles[target]) {
        put_unavailable(out, check->troubles[target]);
    } else {
        report_put_error(out, "error", detail);
    }
    json_end_object(out);
}

static void go_on(struct check *check);

/* `trouble` is NULL if the target did answer. */
static void end_question(struct trial *trial, const char *trouble)
{
    struct check *check = trial->check;
    char **known = &check->troubles[target_at(check->spec, trial->place)];
    if (!*known) {
        *known = memory_string(trouble);
    }
    if (--check->unanswered == 0) {
        go_on(check);
    }
}

static void on_probed(void *context, struct detail *detail, const char *trouble)
{
    struct trial *trial = context;
    trial->detail = detail;
    end_question(trial, detail ? NULL : trouble ? trouble : "the target is out of reach");
}

static void on_money_mark(void *context, const struct pg_reply *reply)
{
    struct trial *trial = context;
    if (reply->status == PG_OK) {
        struct row row = row_at(reply->results[reply->count - 1], 0);
        row_copy(&row, trial->money_mark, sizeof trial->money_mark);
    }
    end_question(trial, reply->status == PG_OK ? NULL : reply->error.message);
}

/* Not on a job connection, so that the answer comes at once however busy the target is. */
static void ask_for_money_mark(struct trial *trial, const struct entry *entry)
{
    struct check *check = trial->check;
    const char *target = check->spec->targets[target_at(check->spec, trial->place)];
    struct pg_request *request = pg_request_new();
    store_money_mark(request, entry);
    pg_request_set_timeout(request, PROBE_TIMEOUT_MS);
    check->unanswered++;
    pg_pool_send(target_named(check->call->engine, target)->admin, request, on_money_mark, trial);
}

static void begin_trial(struct check *check, struct place place)
{
    const struct entry *entry = &check->spec->entries[place.entry];
    uint32_t target = target_at(check->spec, place);
    struct trial *trial = &check->trials[check->trial_count++];
    *trial = (struct trial){
        check, place, {.job = entry->first_job + place.target * entry->row_count, .attempts = 1}};
    if (entry->row_count == 0 || check->troubles[target]) {
        return;
    }
    if (check->call->request->money) {
        ask_for_money_mark(trial, entry);
    }
    if (!check->call->request->prepare) {
        return;
    }
    struct work work = {.purpose = WORK_EXPLAIN,
                        .spec = check->spec,
                        .kind = place.kind,
                        .steps = &trial->step,
                        .step_count = 1,
                        .timeout_ms = PROBE_TIMEOUT_MS};
    check->unanswered++;
    probe_run(target_named(check->call->engine, check->spec->targets[target]), &work, on_probed,
              trial);
}

static void put_trials(struct check *check)
{
    for (size_t i = 0; i < check->trial_count; i++) {
        put_trial(check, &check->trials[i]);
        detail_free(check->trials[i].detail);
    }
    check->trial_count = 0;
}

static void go_on(struct check *check)
{
    struct call *call = check->call;
    uint32_t entry_count = check->spec->entry_count;
    if (call->engine->closing || !engine_node(call->engine) || !call->answer) {
        check_free(check);
        call_refuse(call, ERROR_UNAVAILABLE, "the daemon lost its database during the check");
        return;
    }
    put_trials(check);
    while (check->next.entry < entry_count && check->out.length < PAGE_BYTES_MAX) {
        while (check->next.entry < entry_count && check->trial_count < PROBES_AT_ONCE) {
            begin_trial(check, check->next);
            check->next = place_after(check->spec, check->next);
        }
        if (check->unanswered > 0) {
            return;
        }
        put_trials(check);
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
        likeness == LIKENESS_GONE ? check_begin(call) : call_fail(call, error);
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
    check->troubles = memory_zeroed(spec->target_count + 1, sizeof *check->troubles);
    json_begin_object(&check->out, NULL);
    json_put_boolean(&check->out, "valid", true);
    json_put_string(&check->out, "key", spec->key);
    json_put_integer(&check->out, "total", spec->job_count);
    look_at_key(check, reply->results[0]);
}

void check_begin(struct call *call)
{
    struct pg_request *request = pg_request_new();
    store_group_row_by_key(request, call->request->spec->key);
    call_read(call, request, on_row);
}

/* `retry`, `undo` and `resolve`: planned on a snapshot of the settled group, and written only if
 * the group is still as the snapshot had it. */
#include "base/memory.h"
#include "base/timestamp.h"
#include "calls/methods.h"
#include "calls/wait.h"
#include "home/publish.h"
#include "home/view_reader.h"
#include "runner/adoption.h"
#include "store/actions.h"
#include "store/progress.h"
#include "store/routes.h"

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error);

/* An undo's round has its verdict before any node owns it. */
static void publish_verdict(struct home *home, const struct group_row *row)
{
    home_publish(home, row,
                 (struct group_event){.type = EVENT_VERDICT,
                                      .at_us = row->state.verdict_at_us,
                                      .round = row->state.round,
                                      .verdict = VERDICT_REJECTED,
                                      .code = reason_code_name(REASON_UNDONE)});
}

static void on_written(void *context, const struct pg_reply *reply)
{
    struct call *call = context;
    CLEANUP(group_row_clear) struct group_row row = {0};
    if (!call_check(call, reply) || !call_may_see(call, group_row_find(reply, &row), &row)) {
        return;
    }
    if (!progress_was_written(reply, call->group)) {
        group_view_read(call->home, call->group, on_snapshot, call);
        return;
    }
    if (call->request->method == METHOD_UNDO) {
        publish_verdict(call->home, &row);
    }
    if (home_node(call->home)) {
        adoption_hurry(call->runner);
    }
    call->round = 0;
    wait_for_row(call, &row);
}

static bool plan(const struct request *request, struct group *group, int64_t now_us,
                 struct repair *repair, struct error *error)
{
    if (request->method == METHOD_RETRY) {
        return group_plan_retry(group, repair, error);
    }
    if (request->method == METHOD_UNDO) {
        return group_plan_undo(group, now_us, repair, error);
    }
    return group_plan_resolve(group, request->indexes, request->index_count, request->effect,
                              repair, error);
}

/* A repair may have a fact for every other of a million jobs, so the worker plans it. */
struct planning {
    struct call *call;
    struct group_view *snapshot;
    int64_t node;               /* or 0 */
    struct pg_request *request; /* NULL if the repair is refused */
    struct error error;
};

static void compose_repair(void *context)
{
    struct planning *planning = context;
    const struct group_view *snapshot = planning->snapshot;
    const struct request *asked = planning->call->request;
    int64_t now_us = timestamp_now_us();
    CLEANUP(repair_clear) struct repair repair = {0};
    if (!plan(asked, snapshot->group, now_us, &repair, &planning->error)) {
        return;
    }
    /* A job that was resolved as applied counts as having ended now. */
    for (size_t i = 0; i < repair.fact_count; i++) {
        if (repair.facts[i].state == JOB_FULFILLED && !repair.facts[i].detail) {
            repair.facts[i].detail = detail_new();
            repair.facts[i].detail->ended_at_us = now_us;
        }
    }
    struct pg_request *request = pg_request_new();
    struct progress_row row = {snapshot->row.id, &repair.state, &repair.counts, repair.facts,
                               repair.fact_count};
    if (asked->method == METHOD_RESOLVE) {
        store_resolution(request, &row, &snapshot->row);
    } else {
        int64_t run_at_us = asked->method == METHOD_RETRY ? snapshot->row.run_at_us : 0;
        store_next_round(request, &row, &snapshot->row, run_at_us, snapshot->spec->deadline_ms);
    }
    if (asked->method != METHOD_RESOLVE || repair.fact_count > 0) {
        store_group_action(request, asked, snapshot->row.id);
    }
    if (snapshot->row.sequence) {
        store_advance(request, snapshot->row.sequence, planning->node);
    }
    store_group_row_by_id(request, snapshot->row.id);
    planning->request = request;
}

static void on_composed(void *context)
{
    CLEANUP(memory_release) struct planning *planning = context;
    group_view_release(planning->snapshot);
    if (!planning->request) {
        call_fail(planning->call, &planning->error);
    } else if (planning->call->home->closing) {
        pg_request_free(planning->request);
        call_drop(planning->call);
    } else {
        call_read(planning->call, planning->request, on_written);
    }
}

static void write_change(struct call *call, struct group_view *snapshot)
{
    struct planning *planning = memory_zeroed(1, sizeof *planning);
    const struct node *node = home_node(call->home);
    *planning = (struct planning){call, group_view_hold(snapshot), node ? node->id : 0};
    worker_run(call->home->worker, compose_repair, on_composed, planning);
}

static void on_snapshot(void *context, struct group_view *snapshot, const struct error *error)
{
    struct call *call = context;
    if (!snapshot) {
        call_fail(call, error);
        return;
    }
    uint32_t round = snapshot->row.state.round;
    const struct request *asked = call->request;
    bool resolves = asked->method == METHOD_RESOLVE;
    if (round == call->round && asked->revision != 0 && asked->revision != snapshot->row.revision) {
        call_refuse(call, ERROR_WRONG_STATE, "revision: the group is at revision %u, not %u",
                    snapshot->row.revision, asked->revision);
    } else if (round == call->round || (resolves && asked->round == 0)) {
        write_change(call, snapshot);
    } else if (round > call->round && !resolves) {
        call->round = 0;
        wait_for_row(call, &snapshot->row);
    } else {
        call_refuse(call, ERROR_WRONG_STATE, "round: the group is in round %u, not %u", round,
                    call->round);
    }
}

/* An undo in a database that never had the effect would be reported as done. */
static bool has_its_databases(struct call *call, const PGresult *replaced)
{
    if (call->request->method == METHOD_RESOLVE || PQntuples(replaced) == 0) {
        return true;
    }
    struct pg_row row = pg_row(replaced, 0);
    call_refuse(call, ERROR_WRONG_STATE,
                "the target \"%s\" has been moved to a database without this group's journal, so "
                "the group can be neither retried nor undone",
                pg_read_text(&row, "name"));
    return false;
}

static void on_found(struct call *call, struct group_row *row, const struct pg_reply *reply)
{
    if (call_needs_report(call, row) &&
        has_its_databases(call, pg_result(reply, &sql_replaced_target))) {
        call->group = row->id;
        call->round = call->request->round ? call->request->round : row->state.round;
        group_view_read(call->home, row->id, on_snapshot, call);
    }
}

void repair_begin(struct call *call)
{
    struct pg_request *request = call_look_up_request(call);
    wait_start_clock(call);
    pg_request_query(request, SQL(replaced_target, .key = pg_text(call->request->key)));
    call_look_up(call, request, on_found);
}

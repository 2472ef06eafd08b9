/* An attempt on both ends of its connection: the server's transaction, and a model executor. */
#include <string.h>
#include <sys/param.h>

#include "sim/world.h"

static struct world *world_of(const struct backend *backend)
{
    return backend->load->node->world;
}

uint32_t backend_target(const struct backend *backend)
{
    return database_target(backend->load->stored, backend->group_target);
}

static void trace(const struct backend *backend, const char *what)
{
    TRACE(world_of(backend), "node %u: %s %s %u-%u %s", backend->load->node->number,
          backend->load->stored->spec->key, backend->kind == STEP_UNDO ? "undo" : "job",
          backend->steps[0].job, backend->steps[backend->step_count - 1].job, what);
}

static void on_server(struct backend *backend, happening_function *function)
{
    world_soon(world_of(backend), NULL, function, backend);
}

static void in_daemon(struct backend *backend, happening_function *function)
{
    world_soon(world_of(backend), backend->load->node, function, backend);
}

static void free_connection(struct backend *backend)
{
    uint32_t target = backend_target(backend);
    backend->load->node->busy[target] -= backend->holds_connection;
    backend->holds_connection = false;
    node_wake_target(backend->load->node, target);
}

enum behaviour backend_behaviour(const struct backend *backend, uint32_t step)
{
    return backend->load->stored->jobs[backend->steps[step].job].behaviours[backend->kind];
}

static void count_out(const struct backend *backend)
{
    struct load *load = backend->load;
    load->attempts_out--;
    load->node->limited_attempts_out -= strcmp(load->stored->spec->queue, LIMITED_QUEUE) == 0;
}

static void report_ending(void *subject)
{
    static const char *const words[] = {"ends committed", "ends stopped",  "ends failed",
                                        "ends lost",      "ends in doubt", "ends with its cut"};
    struct backend *backend = subject;
    if (backend->reported) {
        return;
    }
    backend->reported = true;
    joint_end(backend);
    trace(backend, words[backend->ending.kind]);
    free_connection(backend);
    if (backend->ending.unannounced) {
        blame_note_loss(backend);
    }
    if (backend->ending.kind != ENDING_IN_DOUBT) {
        count_out(backend);
    }
    for (uint32_t i = 0; backend->ending.kind == ENDING_FAILED && !backend->load->node->retired &&
                         i < backend->step_count;
         i++) {
        backend->load->stored->jobs[backend->steps[i].job].failures[backend->kind] =
            (struct failure){backend->steps[i].attempts, world_of(backend)->now_us, backend->load};
    }
    if (backend->ending.kind == ENDING_CUT) {
        world_of(backend)->cases[CASE_CUT_CANCELLED] += backend->stop_asked;
        rows_cut(backend);
    }
    backend->load->has_lost_attempt |= backend->ending.kind == ENDING_LOST;
    wal_note_ending(backend);
    struct ending ending = results_with_details(backend, backend->ending);
    core_ended(backend->load->node->core, backend->attempt, &ending,
               clock_of_node(backend->load->node));
}

static void end(struct backend *backend, enum ending_kind kind)
{
    backend->stage = BACKEND_OVER;
    if (backend->connected) {
        backend->ending.kind = kind;
        in_daemon(backend, report_ending);
    }
}

static void notice_hang_up(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage == BACKEND_RUNNING || backend->stage == BACKEND_AT_GATE) {
        backend->stage = BACKEND_OVER;
    }
}

void backend_disconnect(struct backend *backend)
{
    if (backend->connected && !backend->reported) {
        trace(backend, "loses its connection");
        backend->connected = false;
        bool is_between = backend->stage == BACKEND_STARTED;
        backend->ending.kind = backend->passed_gate && !is_between ? ENDING_IN_DOUBT : ENDING_LOST;
        in_daemon(backend, report_ending);
        on_server(backend, notice_hang_up);
    }
}

/* A non-transactional statement that is cut short may have done its work all the same. */
static void cut_short(struct backend *backend)
{
    if (backend->stage == BACKEND_EXECUTING && world_chance(world_of(backend), 50)) {
        backend->load->stored->jobs[backend->steps[0].job].effect = EFFECT_APPLIED;
        rows_change(backend, 0);
    }
}

void backend_terminate(struct backend *backend)
{
    backend_disconnect(backend);
    cut_short(backend);
    backend->stage = BACKEND_OVER;
}

/* Says whether the steps' statements went through, and otherwise ends the attempt. */
static bool run_statements(struct backend *backend)
{
    struct world *world = world_of(backend);
    for (uint32_t i = 0; i < backend->step_count; i++) {
        enum behaviour behaviour = backend_behaviour(backend, i);
        bool conflicts = keys_conflict(backend, backend->steps[i].job);
        backend->load->stored->jobs[backend->steps[i].job].conflicted = conflicts;
        backend->refusal = rows_touch(backend, i);
        backend->load->stored->jobs[backend->steps[i].job].refused |=
            backend->refusal != FAILURE_NONE;
        if (behaviour == BEHAVIOUR_KILLS_BACKEND) {
            backend->ending.own_backend_lost = true;
            backend_terminate(backend);
            return false;
        }
        if (behaviour == BEHAVIOUR_CRASHES_SERVER) {
            backend->ending.unannounced = true;
            faults_crash_server(world, backend_target(backend));
            return false;
        }
        bool is_fickle = behaviour == BEHAVIOUR_FLAKY || behaviour == BEHAVIOUR_SLOW;
        bool must_fail = conflicts || backend->refusal != FAILURE_NONE ||
                         behaviour == BEHAVIOUR_BROKEN || behaviour == BEHAVIOUR_NO_RESULT ||
                         (behaviour == BEHAVIOUR_FAILS_ONCE && backend->steps[i].attempts == 1);
        if (must_fail || (is_fickle && world_chance(world, 50))) {
            world->cases[CASE_BATCH_FAILED] +=
                backend->step_count > 1 && !backend->load->stored->spec->atomic;
            backend->ending.failed_step = i;
            cut_short(backend);
            end(backend, ENDING_FAILED);
            return false;
        }
    }
    return true;
}

static void reach_gate(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage != BACKEND_AT_GATE || !backend->connected) {
        return;
    }
    if (backend->stop_asked) {
        trace(backend, "has missed its cancel");
        world_of(backend)->cases[CASE_CANCEL_LOST]++;
        end(backend, ENDING_STOPPED);
        return;
    }
    trace(backend, "is at the gate");
    core_at_gate(backend->load->node->core, backend->attempt, backend->keys[0] != 0,
                 clock_of_node(backend->load->node));
}

/* It runs none of the job's SQL, so it meets few of its faults. */
static void run_cut(void *subject)
{
    struct backend *backend = subject;
    bool runs = !backend->load->stored->hopeless && world_chance(world_of(backend), 20);
    if (backend->stage == BACKEND_RUNNING && (!runs || run_statements(backend))) {
        rows_look(backend);
        end(backend, ENDING_CUT);
    }
}

static void run_to_gate(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage == BACKEND_RUNNING && !keys_claim(backend)) {
        world_of(backend)->cases[CASE_KEY_AWAITED]++;
        on_server(backend, run_to_gate);
        return;
    }
    /* A non-transactional statement is only prepared here, which finds few of its faults. */
    bool runs = backend->transactional || world_chance(world_of(backend), 20);
    if (backend->stage == BACKEND_RUNNING && (!runs || run_statements(backend))) {
        wal_write(backend);
        backend->stage = BACKEND_AT_GATE;
        in_daemon(backend, reach_gate);
    }
}

struct backend *backend_start(struct load *load, const struct attempt *attempt,
                              struct backend *first)
{
    struct world *world = load->node->world;
    if (!growth_check_start(load, attempt)) {
        return NULL;
    }
    const struct entry *entry = spec_entry_of(load->stored->spec, attempt->steps[0].job);
    struct backend *backend = arena_array(&world->arena, 1, sizeof *backend);
    *backend = (struct backend){
        .load = load,
        .attempt = attempt->id,
        .group_target = attempt->group_target,
        .kind = attempt->kind,
        .steps = arena_array(&world->arena, attempt->step_count, sizeof *backend->steps),
        .step_count = attempt->step_count,
        .cut = attempt->cut,
        .transactional = entry->transactional || attempt->kind == STEP_UNDO ||
                         growth_kind_of(load->spec, attempt->steps[0].job) != GROWN_READY,
        .may_share_flush = world->shared_flush && attempt->may_share_flush,
        .is_joint = first != NULL,
        .started_at_us = world->now_us,
        .connected = true,
        .holds_connection = !first,
        .ending.failed_step = NO_STEP,
        .next = world->backends};
    memcpy(backend->steps, attempt->steps, attempt->step_count * sizeof *backend->steps);
    rows_aim(backend);
    world->backends = backend;
    load->attempts_out++;
    load->node->limited_attempts_out += strcmp(load->stored->spec->queue, LIMITED_QUEUE) == 0;
    trace(backend, backend->cut ? "starts its cut" : "starts");
    rules_check_start(backend);
    if (!first && blame_bars(backend)) {
        trace(backend, "is barred");
        backend->ending.own_backend_lost = true;
        backend_terminate(backend);
        return NULL;
    }
    on_server(backend, backend->cut ? run_cut : run_to_gate);
    return backend;
}

struct backend *backend_find(const struct load *load, uint64_t attempt)
{
    struct backend *backend = load->node->world->backends;
    while (backend->load != load || backend->attempt != attempt) {
        backend = backend->next;
    }
    return backend->reported && backend->ending.kind != ENDING_IN_DOUBT ? NULL : backend;
}

/* Once a successor has given up waiting for the fence, what a retired node sends counts as sent
 * before all that the successor commits. */
static void write_journal(struct backend *backend)
{
    const struct node *node = backend->load->node;
    backend->commit_order = core_commit_order(node->core, backend->attempt);
    backend->commits_seen = node->retired && backend->load->stored->started_unfenced
                                ? node->retired_after
                                : node->world->commits;
}

static void apply(struct backend *backend, uint32_t index)
{
    struct step step = backend->steps[index];
    struct stored *stored = backend->load->stored;
    struct truth *truth = &stored->jobs[step.job];
    rows_change(backend, index);
    if (backend->kind == STEP_UNDO) {
        truth->effect = EFFECT_UNDONE;
        stored->world->cases[CASE_UNDO]++;
        return;
    }
    truth->committed = true;
    truth->commit_number = ++stored->world->commits;
    truth->commits_seen = backend->commits_seen;
    truth->replayed = !keys_apply(backend, step.job);
    stored->world->cases[CASE_KEY_REPLAYED] += truth->replayed;
    truth->effect = spec_job_has_no_effect(stored->spec, step.job) ? EFFECT_NONE : EFFECT_APPLIED;
    stored->rows_committed += MAX(results_rows_changed(stored, step.job), 0);
    truth->outran_abort = stored->state.stopped;
    stored->world->cases[CASE_COMMIT]++;
    stored->world->cases[CASE_COMMIT_AFTER_ABORT] += truth->outran_abort;
    stored->world->cases[CASE_ORPHAN_COMMIT] += !backend->load->node->core;
    stored->world->cases[CASE_RETIRED_COMMIT] += backend->load->node->retired;
}

static void finish_statement(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage != BACKEND_EXECUTING || !run_statements(backend)) {
        return;
    }
    trace(backend, "takes effect");
    if (backend->connected && backend->load->node->core) {
        write_journal(backend);
    }
    apply(backend, 0);
    backend->ending.unjournaled = world_chance(world_of(backend), 10);
    if (backend->connected && backend->load->node->core && !backend->ending.unjournaled) {
        backend->committed = true;
        database_add_row(backend, backend->steps[0], FACT_DO);
    }
    end(backend, ENDING_COMMITTED);
}

static void send_statement(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage != BACKEND_STARTED || !backend->connected) {
        return;
    }
    if (backend->stop_asked) {
        end(backend, ENDING_STOPPED);
        return;
    }
    trace(backend, "begins outside a transaction");
    promises_check_effect(backend, backend->steps[0]);
    backend->load->stored->jobs[backend->steps[0].job].begun = true;
    backend->ending.begun = true;
    backend->stage = BACKEND_EXECUTING;
    on_server(backend, finish_statement);
}

void backend_apply(struct backend *backend)
{
    trace(backend, "has committed durably");
    world_of(backend)->cases[CASE_ATOMIC_COMMIT] +=
        backend->load->stored->spec->atomic && backend->step_count > 1;
    backend->committed = true;
    for (uint32_t i = 0; i < backend->step_count; i++) {
        promises_check_effect(backend, backend->steps[i]);
        apply(backend, i);
        database_add_row(backend, backend->steps[i],
                         backend->kind == STEP_UNDO ? FACT_UNDO : FACT_DO);
    }
    backend->load->longest_batch = MAX(backend->load->longest_batch, backend->step_count);
    last_commit_apply(backend);
}

/* It has a connection of its own, which may be newer than a crash, so it looks for the commit. */
static void receive_shared_flush(void *subject)
{
    struct backend *backend = subject;
    struct world *world = world_of(backend);
    log_flush(world, backend_target(backend));
    world->cases[backend->committed ? CASE_SHARED_FLUSH : CASE_SHARED_FLUSH_FOUND_LOSS]++;
    end(backend, backend->committed ? ENDING_COMMITTED : ENDING_IN_DOUBT);
}

static void send_shared_flush(void *subject)
{
    on_server(subject, receive_shared_flush);
}

static void commit_steps(struct backend *backend)
{
    struct world *world = world_of(backend);
    for (uint32_t i = 0; i < backend->step_count; i++) {
        if (backend_behaviour(backend, i) == BEHAVIOUR_BAD_COMMIT) {
            end(backend, ENDING_FAILED);
            return;
        }
    }
    trace(backend, "commits");
    log_append(backend);
    /* The executor is always free to wait for the disk, and shares a flush only in a backlog. */
    if (!backend->may_share_flush || backend->settles || !world->overlap ||
        world_chance(world, 15)) {
        log_flush(world, backend_target(backend));
        end(backend, ENDING_COMMITTED);
    } else {
        backend->stage = BACKEND_OVER;
        in_daemon(backend, send_shared_flush);
    }
}

static void receive_commit(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage == BACKEND_COMMITTING && backend->transactional) {
        commit_steps(backend);
    } else if (backend->stage == BACKEND_COMMITTING) {
        trace(backend, "commits its start row");
        log_flush(world_of(backend), backend_target(backend));
        database_add_row(backend, backend->steps[0], FACT_START);
        backend->stage = BACKEND_STARTED;
        in_daemon(backend, send_statement);
    }
}

void backend_commit(struct backend *backend)
{
    if (!backend->connected) {
        return;
    }
    REQUIRE(backend->load->stored, backend->stage == BACKEND_AT_GATE,
            "job %u may commit, but is not at the gate", backend->steps[0].job);
    if (backend->is_joint && world_chance(world_of(backend), 20)) {
        trace(backend, "is rolled back for another's sake");
        end(backend, ENDING_LOST);
        return;
    }
    trace(backend, "is sent COMMIT");
    backend->stage = BACKEND_COMMITTING;
    backend->passed_gate = true;
    if (backend->transactional) {
        write_journal(backend);
        last_commit_prepare(backend);
    }
    backend->passed_after_abort = backend->load->stored->state.stopped;
    backend->ending.start_written = !backend->transactional;
    if (backend->transactional && world_of(backend)->overlap) {
        free_connection(backend);
    }
    on_server(backend, receive_commit);
}

static void receive_cancel(void *subject)
{
    struct backend *backend = subject;
    if (backend->stage == BACKEND_RUNNING || backend->stage == BACKEND_AT_GATE ||
        backend->stage == BACKEND_EXECUTING) {
        cut_short(backend);
        end(backend, ENDING_STOPPED);
    }
}

void backend_stop(struct backend *backend)
{
    trace(backend, "is asked to stop");
    promises_check_stop(backend);
    backend->stop_asked = true;
    /* A cancel can be lost or swallowed; a ROLLBACK cannot. */
    if (backend->stage == BACKEND_AT_GATE || world_chance(world_of(backend), 60)) {
        on_server(backend, receive_cancel);
    }
}

static void report_checked(void *subject)
{
    struct backend *backend = subject;
    struct world *world = world_of(backend);
    trace(backend,
          backend->committed ? "is checked, and had committed" : "is checked, and is lost");
    world->cases[backend->committed ? CASE_DOUBT_COMMITTED : CASE_DOUBT_LOST]++;
    count_out(backend);
    backend->ending.kind = backend->committed ? ENDING_COMMITTED : ENDING_LOST;
    world->cases[CASE_SETTLED_IN_DOUBT] += backend->ending.settled_at_us != 0;
    struct ending ending = results_with_details(
        backend, (struct ending){.kind = backend->ending.kind,
                                 .settled_at_us = backend->ending.settled_at_us,
                                 .was_joint = backend->is_joint && !backend->committed});
    core_commit_checked(backend->load->node->core, backend->attempt, &ending,
                        clock_of_node(backend->load->node));
}

static void receive_check(void *subject)
{
    backend_terminate(subject);
    log_flush(world_of(subject), backend_target(subject));
    in_daemon(subject, report_checked);
}

void backend_check_commit(struct backend *backend)
{
    on_server(backend, receive_check);
}

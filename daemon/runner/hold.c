#include "runner/hold.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/probe.h"
#include "runner/state.h"

enum {
    TIMEOUT_MS = 10000,
    INTERVAL_MS = 1000,
    SLOW_MS = 100,
    /* Longer than a deferral, so that a slow question is known when its groups come back. */
    SLOW_KEPT_MS = 30000,
    /* On a single connection, jobs get this many times what a question took. */
    JOBS_SHARE = 3,
};

/* It goes round these in order. */
enum question_state {
    QUESTION_RESTING,
    QUESTION_DUE, /* in one of the target's lines */
    QUESTION_ASKED,
    QUESTION_STATES
};

struct asker {
    struct group_view *view;
    uint32_t group_target;
    /* The query that is out began before the group asked, so its `false` may be from before the
     * group was submitted. */
    bool late;
    struct asker *prev, *next;
};

struct hold_question {
    struct target *target;
    char *sql;
    enum question_state state;
    enum hold_line line;
    struct asker *askers;
    int64_t due_at_us, asked_at_us; /* monotonic */
    bool slow;
    char *reason; /* why the last answer holds groups, or NULL */
    struct hold_question *prev, *next;
    UT_hash_handle hh;
};

static void set_state(struct hold_question *question, enum question_state state)
{
    struct holds *holds = &question->target->holds;
    INVARIANT(state == (question->state + 1) % QUESTION_STATES);
    question->state = state;
    if (state == QUESTION_DUE) {
        question->line = question->slow || question->reason ? HOLD_LINE_SLOW : HOLD_LINE_QUICK;
        question->due_at_us = timestamp_monotonic_us();
        DL_APPEND(holds->due[question->line], question);
    } else if (state == QUESTION_ASKED) {
        question->asked_at_us = timestamp_monotonic_us();
        DL_DELETE(holds->due[question->line], question);
        holds->asked[question->line]++;
    } else {
        holds->asked[question->line]--;
    }
}

static void drop_asker(struct hold_question *question, struct asker *asker)
{
    DL_DELETE(question->askers, asker);
    group_view_release(asker->view);
    free(asker);
}

static void question_free(struct hold_question *question)
{
    struct holds *holds = &question->target->holds;
    INVARIANT(question->state != QUESTION_ASKED);
    if (question->state == QUESTION_DUE) {
        DL_DELETE(holds->due[question->line], question);
    }
    while (question->askers) {
        drop_asker(question, question->askers);
    }
    HASH_DELETE(hh, holds->questions, question);
    free(question->sql);
    free(question->reason);
    free(question);
}

/* As in a WHERE clause, NULL and no row are not true. */
static char *read_reason(const struct detail *detail, const char *error)
{
    if (detail && detail->failure != FAILURE_NONE) {
        error = detail->message ? detail->message : "it failed";
    } else if (detail) {
        const char *rows = detail->rows ? detail->rows : "[]";
        if (strcmp(rows, "[[\"f\"]]") == 0 || strcmp(rows, "[[null]]") == 0 ||
            (strcmp(rows, "[]") == 0 && !detail->truncated)) {
            return NULL;
        }
        if (strcmp(rows, "[[\"t\"]]") == 0) {
            return memory_string("hold_while is true");
        }
        error = "it must return one boolean";
    }
    return memory_format("hold_while: %s", error);
}

static uint32_t count_asked(const struct holds *holds)
{
    return holds->asked[HOLD_LINE_QUICK] + holds->asked[HOLD_LINE_SLOW];
}

/* The slow line gets half of the share, so that groups which are held do not stop the others. */
static struct hold_question *next_due(const struct target *target)
{
    const struct holds *holds = &target->holds;
    uint32_t share = probes_share(target);
    struct hold_question *quick = holds->due[HOLD_LINE_QUICK];
    struct hold_question *slow =
        holds->asked[HOLD_LINE_SLOW] < MAX(share / 2, 1) ? holds->due[HOLD_LINE_SLOW] : NULL;
    if (count_asked(holds) >= share ||
        (timestamp_monotonic_us() < holds->jobs_first_until_us && probes_crowd_jobs(target))) {
        return NULL;
    }
    return slow && (!quick || slow->due_at_us < quick->due_at_us) ? slow : quick;
}

static void on_answer(void *context, struct detail *detail, const char *error);

static void ask_due(struct target *target)
{
    static const struct spec no_group;
    uint32_t before = count_asked(&target->holds);
    for (struct hold_question *question; (question = next_due(target));) {
        set_state(question, QUESTION_ASKED);
        struct work work = {.purpose = WORK_QUERY,
                            .spec = &no_group,
                            .sql = question->sql,
                            .timeout_ms = TIMEOUT_MS};
        probe_run(target, &work, on_answer, question);
    }
    if (count_asked(&target->holds) != before) {
        probes_tell_core(target);
    }
}

static void on_answer(void *context, struct detail *detail, const char *error)
{
    struct hold_question *question = context;
    struct target *target = question->target;
    int64_t now_us = timestamp_monotonic_us();
    int64_t took_us = detail && detail->started_at_us ? detail->ended_at_us - detail->started_at_us
                                                      : now_us - question->asked_at_us;
    took_us = MIN(took_us, now_us - question->asked_at_us);
    set_state(question, QUESTION_RESTING);
    free(question->reason);
    question->reason = read_reason(detail, error);
    question->slow = took_us > SLOW_MS * US_PER_MS;
    detail_free(detail);
    if (!home_node(target->runner->home) || !target->executor) {
        return;
    }
    struct asker *asker;
    struct asker *next;
    DL_FOREACH_SAFE (question->askers, asker, next) {
        if (asker->late && !question->reason) {
            asker->late = false;
            continue;
        }
        if (runner_of(asker->view)) {
            core_hold_answered(target->runner->core, asker->view->group, asker->group_target,
                               question->reason != NULL, now_us);
        }
        drop_asker(question, asker);
    }
    if (question->askers) {
        set_state(question, QUESTION_DUE);
    }
    target->holds.jobs_first_until_us = now_us + JOBS_SHARE * took_us;
    probes_tell_core(target);
    ask_due(target);
}

static bool has_rested(const struct hold_question *question, int64_t rest_ms)
{
    return timestamp_monotonic_us() - question->asked_at_us >= rest_ms * US_PER_MS;
}

static struct hold_question *find(const struct target *target, const char *sql)
{
    struct hold_question *question;
    HASH_FIND_STR(target->holds.questions, sql, question);
    return question;
}

void hold_ask(struct group_view *view, uint32_t group_target)
{
    struct target *target = target_named(runner_of(view), view->spec->targets[group_target]);
    struct hold_question *question = find(target, view->spec->hold_while);
    if (!question) {
        question = memory_zeroed(1, sizeof *question);
        *question = (struct hold_question){target, memory_string(view->spec->hold_while)};
        HASH_ADD_KEYPTR(hh, target->holds.questions, question->sql, strlen(question->sql),
                        question);
    }
    bool held = core_group_target_wait(view->group, group_target) == GROUP_TARGET_HELD;
    struct asker *asker = memory_zeroed(1, sizeof *asker);
    *asker = (struct asker){group_view_hold(view), group_target,
                            .late = held && question->state == QUESTION_ASKED};
    DL_APPEND(question->askers, asker);
    /* A group that could probably run does not wait for the next second. */
    if (question->state == QUESTION_RESTING &&
        ((held && !question->reason) || has_rested(question, INTERVAL_MS))) {
        set_state(question, QUESTION_DUE);
        ask_due(target);
    }
}

void holds_review(struct target *target)
{
    struct hold_question *question;
    struct hold_question *next_question;
    HASH_ITER (hh, target->holds.questions, question, next_question) {
        struct asker *asker;
        struct asker *next;
        DL_FOREACH_SAFE (question->askers, asker, next) {
            if (!runner_of(asker->view)) {
                drop_asker(question, asker);
            }
        }
        if (question->state == QUESTION_ASKED) {
            continue;
        }
        if (!question->askers &&
            has_rested(question, question->slow ? SLOW_KEPT_MS : 2 * INTERVAL_MS)) {
            question_free(question);
        } else if (question->askers && question->state == QUESTION_RESTING &&
                   has_rested(question, INTERVAL_MS)) {
            set_state(question, QUESTION_DUE);
        }
    }
    ask_due(target);
}

void holds_clear(struct target *target)
{
    struct hold_question *question;
    struct hold_question *next;
    HASH_ITER (hh, target->holds.questions, question, next) {
        question_free(question);
    }
}

const char *holds_reason(const struct target *target, const char *sql)
{
    const struct hold_question *question = find(target, sql);
    return question && question->reason ? question->reason : "hold_while is being asked";
}

bool holds_are_in_force(const struct target *target, const char *sql)
{
    const struct hold_question *question = find(target, sql);
    return question && question->reason && !has_rested(question, 2 * INTERVAL_MS);
}

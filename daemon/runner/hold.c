/* Asking a group's `hold_while` for the core. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "runner/probe.h"
#include "runner/state.h"

enum {
    HOLD_TIMEOUT_MS = 10000,
};

struct hold_question {
    struct group_view *view;
    uint32_t group_target;
};

/* Returns what is wrong, or NULL. As in a WHERE clause, NULL and no row are not true. */
static const char *read_hold(const struct detail *detail, bool *hold)
{
    const char *rows = detail->rows ? detail->rows : "[]";
    if (detail->failure != FAILURE_NONE) {
        return detail->message ? detail->message : "it failed";
    }
    if (strcmp(rows, "[[\"f\"]]") == 0 || strcmp(rows, "[[null]]") == 0 ||
        (strcmp(rows, "[]") == 0 && !detail->truncated)) {
        *hold = false;
        return NULL;
    }
    return strcmp(rows, "[[\"t\"]]") == 0 ? NULL : "it must return one boolean";
}

static void on_hold(void *context, struct detail *detail, const char *error)
{
    CLEANUP(memory_release) struct hold_question *question = context;
    struct group_view *view = question->view;
    if (runner_of(view)) {
        bool hold = true;
        free(view->ownership->hold_error);
        view->ownership->hold_error = memory_string(detail ? read_hold(detail, &hold) : error);
        core_hold_answered(runner_of(view)->core, view->group, question->group_target, hold,
                           timestamp_monotonic_us());
        home_wake(view->home);
    }
    detail_free(detail);
    group_view_release(view);
}

void hold_ask(struct group_view *view, uint32_t group_target)
{
    struct hold_question *question = memory_zeroed(1, sizeof *question);
    *question = (struct hold_question){group_view_hold(view), group_target};
    struct work work = {.purpose = WORK_QUERY,
                        .spec = view->spec,
                        .group = view->row.id,
                        .sql = view->spec->hold_while,
                        .timeout_ms = HOLD_TIMEOUT_MS};
    probe_run(target_named(runner_of(view), view->spec->targets[group_target]), &work, on_hold,
              question);
}

/* What a step says of itself: its result, the rows that it changed, or its error. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "sim/world.h"

/* Unless the group grows, a result's row count is its job's index, so that one filed under another
 * job shows. */
struct detail results_of(const struct stored *stored, uint32_t job)
{
    const struct truth *truth = &stored->jobs[job];
    const struct spec *spec = stored->spec;
    bool counts = spec_entry_of(spec, job)->transactional && !spec_job_has_no_effect(spec, job) &&
                  (spec->growth || job % 3 != 0);
    struct detail detail = {.commit_order = truth->commit_order,
                            .row_count = spec->growth ? __builtin_popcount(truth->keys) : (int)job,
                            .replayed = truth->replayed};
    snprintf(detail.command, sizeof detail.command, "%s", counts ? "UPDATE" : "SELECT");
    return detail;
}

int64_t results_rows_changed(const struct stored *stored, uint32_t job)
{
    struct detail detail = results_of(stored, job);
    return detail_rows_changed(&detail);
}

static struct detail *describe_failure(const struct backend *backend, uint32_t step)
{
    enum behaviour behaviour =
        step == NO_STEP ? BEHAVIOUR_BAD_COMMIT : backend_behaviour(backend, step);
    struct detail *detail = detail_new();
    detail->failure = behaviour == BEHAVIOUR_SLOW ? FAILURE_TIMEOUT : FAILURE_SQL;
    if (backend->refusal != FAILURE_NONE) {
        detail->failure = backend->refusal;
    } else if (step != NO_STEP && keys_conflict(backend, backend->steps[step].job)) {
        detail->failure = FAILURE_KEY_CONFLICT;
    } else if (behaviour == BEHAVIOUR_NO_RESULT) {
        detail->failure = FAILURE_RESULT;
    }
    memcpy(detail->sqlstate,
           behaviour == BEHAVIOUR_FLAKY || behaviour == BEHAVIOUR_FAILS_ONCE ? "40001" : "P0001",
           sizeof detail->sqlstate);
    detail->message = memory_string("it failed");
    return detail;
}

static struct detail *describe_commit(const struct backend *backend, uint32_t step)
{
    struct detail result = results_of(backend->load->stored, backend->steps[step].job);
    result.commit_order = backend->commit_order;
    if (backend->load->stored->spec->growth && backend->kind == STEP_DO) {
        result.row_count = __builtin_popcount(backend->keys[step]);
    }
    return detail_copy(&result);
}

struct ending results_with_details(const struct backend *backend, struct ending ending)
{
    ending.detail_count = ending.kind == ENDING_COMMITTED ? backend->step_count : 1;
    ending.details = memory_zeroed(ending.detail_count, sizeof *ending.details);
    for (uint32_t i = 0; i < ending.detail_count; i++) {
        ending.details[i] = ending.kind == ENDING_COMMITTED ? describe_commit(backend, i)
                            : ending.kind == ENDING_FAILED
                                ? describe_failure(backend, ending.failed_step)
                                : detail_new();
    }
    return ending;
}

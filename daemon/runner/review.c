#include "runner/review.h"

#include <string.h>

#include "base/memory.h"
#include "core/hand_back.h"
#include "protocol/live_json.h"
#include "runner/adoption.h"
#include "runner/live.h"
#include "runner/routes.h"
#include "runner/state.h"
#include "runner/target.h"

/* Thousands of groups may stand in line, and most only briefly. Why they wait is stored this often.
 */
#define IN_LINE_INTERVAL_US US_PER_SECOND

static bool is_at_rest(const struct ownership *ownership, int64_t started_by_us)
{
    return ownership->state == OWNERSHIP_RUNNING && !ownership->releasing && !ownership->writing &&
           ownership->since_us <= started_by_us;
}

static bool has_target_down(const struct runner *runner, const struct spec *spec)
{
    for (uint32_t i = 0; i < spec->target_count; i++) {
        if (target_last_error(target_find(runner, spec->targets[i]))) {
            return true;
        }
    }
    return false;
}

static bool is_held(const struct runner *runner, const struct spec *spec)
{
    bool held = spec->hold_while != NULL;
    for (uint32_t i = 0; held && i < spec->target_count; i++) {
        held = holds_are_in_force(target_find(runner, spec->targets[i]), spec->hold_while);
    }
    return held;
}

void review_hand_back(struct runner *runner, int64_t age_us)
{
    struct hand_back pass = hand_back_begin(&runner->admission, runner->core, moment_now());
    for (struct admitted *admitted; (admitted = hand_back_next(&pass));) {
        struct ownership *ownership = ownership_of(admitted);
        struct group_view *view = ownership->view;
        if (!is_at_rest(ownership, pass.now.monotonic_us - age_us)) {
            continue;
        }
        struct review review = {
            admitted,
            view->group,
            &view->row.controls,
            routes_serve(runner, view->spec),
            admitted->standing == STANDING_ASIDE && has_target_down(runner, view->spec),
            admitted->standing == STANDING_STUCK && is_held(runner, view->spec)};
        ownership->releasing = hand_back_choose(&pass, &review);
        if (ownership->releasing) {
            record_note_live(view);
            hand_back_release(&pass, &review, ownership->releasing);
            int64_t rest_us =
                hand_back_rest_us(admitted, ownership->releasing, pass.now.monotonic_us);
            adoption_expect(
                runner, &(struct outlook){.wake_at_us = rest_us ? pass.now.home_us + rest_us : 0});
        }
    }
}

static bool row_is_stale(struct ownership *ownership, int64_t now_us)
{
    const struct group_view *view = ownership->view;
    const char *stored = view->row.live;
    enum standing standing = ownership->admitted.standing;
    if (memcmp(&view->row.counts, group_counts(view->group), sizeof(struct counts)) != 0) {
        return true;
    }
    if ((standing == STANDING_IN_LINE || standing == STANDING_AT_TENANT_LIMIT) &&
        now_us - ownership->compared_at_us < IN_LINE_INTERVAL_US) {
        return false;
    }
    ownership->compared_at_us = standing == STANDING_BUSY ? 0 : now_us;
    CLEANUP(live_clear) struct live live = live_of(view);
    CLEANUP(memory_release) char *text = live_to_json(&live);
    return text && stored ? strcmp(text, stored) != 0 : text != stored;
}

void review_rows(struct runner *runner, int64_t age_us)
{
    int64_t now_us = timestamp_monotonic_us();
    for (struct ownership *ownership = runner->groups; ownership; ownership = ownership->hh.next) {
        if (is_at_rest(ownership, now_us - age_us) && row_is_stale(ownership, now_us)) {
            record_ask(ownership->view);
        }
    }
    home_wake(runner->home);
}

void review_running(struct runner *runner)
{
    for (struct ownership *ownership = runner->groups; ownership; ownership = ownership->hh.next) {
        if (ownership->attempts) {
            record_ask(ownership->view);
        }
    }
}

#include "core/hand_back.h"

#include "base/timestamp.h"

enum {
    DEFERRALS_MAX = 32, /* in one pass */
    /* A takeover or a restart of a target is over sooner, and should not cost a whole deferral. */
    STUCK_BEFORE_DEFERRAL_MS = 2000,
};

void hand_back_observe(struct admitted *admitted, bool stuck, int64_t now_us)
{
    if (!stuck && !admitted->loading) {
        admitted->unstuck_at_us = now_us;
    }
}

struct hand_back hand_back_begin(const struct admission *admission, struct core *core,
                                 struct moment now)
{
    return (struct hand_back){admission, core, now,
                              admission_lacks_room(admission) ? DEFERRALS_MAX : 0};
}

static enum release choose(const struct hand_back *pass, const struct admitted *admitted,
                           const struct controls *controls, bool served)
{
    bool long_stuck =
        pass->now.monotonic_us - admitted->unstuck_at_us > STUCK_BEFORE_DEFERRAL_MS * US_PER_MS;
    /* A group that is being stopped has to settle, paused or not, and often can without its
     * targets. */
    if (admission_is_urgent(controls, pass->now.home_us)) {
        return long_stuck && !served ? RELEASE_DEFERRED : RELEASE_NONE;
    }
    struct queue_state queue = queue_table_state(&pass->admission->queues, admitted->queue);
    if (controls->paused || queue.paused || queue.elsewhere || !served) {
        return RELEASE_PLAIN;
    }
    return long_stuck && pass->deferrals_left > 0 ? RELEASE_DEFERRED : RELEASE_NONE;
}

enum release hand_back_try(struct hand_back *pass, const struct admitted *admitted,
                           struct group *group, const struct controls *controls, bool served)
{
    enum release how = choose(pass, admitted, controls, served);
    if (how == RELEASE_NONE || !core_release(pass->core, group)) {
        return RELEASE_NONE;
    }
    if (how == RELEASE_DEFERRED && pass->deferrals_left > 0) {
        pass->deferrals_left--;
    }
    return how;
}

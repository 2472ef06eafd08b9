/* Which groups a node hands back to the home: those that cannot run here, and, when it is full,
 * those that only wait. The caller reviews all of its groups every so often. */
#pragma once

#include "core/admission.h"

/* One pass over the node's groups. */
struct hand_back {
    const struct admission *admission;
    struct core *core;
    struct moment now;
    uint32_t deferrals_left; /* that may still be made for the sake of room */
};

/* Call it when the group has been loaded, and in each pass. A group is `stuck` while it runs
 * nothing and waits for a target or for `hold_while`. */
void hand_back_observe(struct admitted *admitted, bool stuck, int64_t now_us);

struct hand_back hand_back_begin(const struct admission *admission, struct core *core,
                                 struct moment now);
/* Unless it returns RELEASE_NONE, the core has let go of the group, and the caller is to tell the
 * home. `served`: the node has all of the group's targets. */
enum release hand_back_try(struct hand_back *pass, const struct admitted *admitted,
                           struct group *group, const struct controls *controls, bool served);

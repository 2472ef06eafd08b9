/* Which groups a node hands back to the home: those that cannot run here, all that run nothing when
 * it shuts down, and, when it gets full, those that only wait. The caller goes through its groups
 * every so often. */
#pragma once

#include "core/admission.h"

/* One pass over the node's groups. */
struct hand_back {
    struct admission *admission;
    struct core *core;
    struct moment now;
    struct admitted *next;
    uint32_t releases_left; /* that may still be made for the sake of room */
    uint32_t rotations_left;
};

/* What the caller knows of a group. */
struct review {
    struct admitted *admitted;
    struct group *group;
    const struct controls *controls;
    bool served;         /* the node has all of its targets */
    bool target_is_down; /* one of them */
    bool is_held;        /* the last answer to its hold_while was true, whoever asked */
};

/* Whether the spare room is running out, so that a pass should follow each adoption. */
bool hand_back_is_pressing(const struct admission *admission);
struct hand_back hand_back_begin(struct admission *admission, struct core *core, struct moment now);
/* The next group to review, or NULL. */
struct admitted *hand_back_next(struct hand_back *pass);
enum release hand_back_choose(const struct hand_back *pass, const struct review *review);
/* Has the core let go of a group, as was chosen. The caller is to tell the home. */
void hand_back_release(struct hand_back *pass, const struct review *review, enum release how);
/* How long from now nobody is to adopt a group that has been let go. */
int64_t hand_back_rest_us(const struct admitted *group, enum release how, int64_t now_us);

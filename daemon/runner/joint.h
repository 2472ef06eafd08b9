/* One work for the attempts of several one-job groups: see core_take_joint. It lasts as long as any
 * of their items. */
#pragma once

#include "runner/work_item.h"

struct joint {
    struct work work; /* first, so that the executor's hooks can find the joint */
    struct work_item **items;
    struct step *steps;
    struct work_member *members;
    size_t capacity;
    uint32_t left;   /* of the items */
    uint32_t passed; /* the gate */
    bool is_checked; /* its commit in doubt is being looked into */
};

/* NULL for any other work. */
static inline struct joint *joint_of(struct work *work)
{
    return work->members ? (struct joint *)work : NULL;
}

/* Both items have been taken. `first` has a joint from then on. */
void joint_add(struct work_item *first, struct work_item *item);
/* The item is being freed. */
void joint_leave(struct joint *joint);
/* The work commits once this has been called for each item. */
void joint_commit(struct joint *joint);
void joint_check_commit(struct joint *joint);

typedef void joint_item_ended(struct work_item *item, struct ending *ending);
/* Gives each item its share of the ending, and takes the details. `ended` may free the item. */
void joint_end(struct joint *joint, struct ending *ending, joint_item_ended *ended);

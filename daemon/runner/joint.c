#include "runner/joint.h"

#include <stdlib.h>

#include "base/memory.h"

static void append(struct joint *joint, struct work_item *item)
{
    uint32_t place = joint->left++;
    if (place == joint->capacity) {
        joint->items = memory_grow(joint->items, &joint->capacity, place + 1, sizeof(void *));
        joint->steps = memory_resize(joint->steps, joint->capacity, sizeof *joint->steps);
        joint->members = memory_resize(joint->members, joint->capacity, sizeof *joint->members);
    }
    item->joint = joint;
    joint->items[place] = item;
    joint->steps[place] = item->work.steps[0];
    joint->members[place] = (struct work_member){item->work.spec, item->work.group};
    joint->work.steps = joint->steps;
    joint->work.members = joint->members;
    joint->work.step_count = joint->left;
}

void joint_add(struct work_item *first, struct work_item *item)
{
    if (!first->joint) {
        struct joint *joint = memory_zeroed(1, sizeof *joint);
        joint->work = first->work;
        append(joint, first);
    }
    append(first->joint, item);
}

void joint_leave(struct joint *joint)
{
    if (--joint->left == 0) {
        free(joint->items);
        free(joint->steps);
        free(joint->members);
        free(joint);
    }
}

void joint_commit(struct joint *joint)
{
    if (++joint->passed == joint->work.step_count) {
        work_commit(&joint->work);
    }
}

void joint_check_commit(struct joint *joint)
{
    if (!joint->is_checked) {
        joint->is_checked = true;
        work_check_commit(&joint->work);
    }
}

static struct ending share_of(struct ending *ending, uint32_t step)
{
    if (ending->kind != ENDING_COMMITTED) {
        return (struct ending){ending->kind == ENDING_IN_DOUBT ? ENDING_IN_DOUBT : ENDING_LOST,
                               NO_STEP, .was_joint = true};
    }
    struct ending share = {ENDING_COMMITTED, NO_STEP, .detail_count = 1};
    share.details = memory_zeroed(1, sizeof *share.details);
    share.details[0] = ending->details[step];
    ending->details[step] = NULL;
    return share;
}

void joint_end(struct joint *joint, struct ending *ending, joint_item_ended *ended)
{
    /* The joint goes with its last item. */
    for (uint32_t step = 0, count = joint->work.step_count; step < count; step++) {
        struct ending share = share_of(ending, step);
        ended(joint->items[step], &share);
    }
    ending_clear(ending);
}

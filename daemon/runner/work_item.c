#include "runner/work_item.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "runner/joint.h"
#include "runner/state.h"

static struct work_item **siblings_of(const struct work_item *item)
{
    return item->view ? &item->view->ownership->attempts : &item->target->runner->probes;
}

struct work_item *work_item_new(struct target *target, struct group_view *view)
{
    struct work_item *item = memory_zeroed(1, sizeof *item);
    item->target = target;
    item->view = view;
    target->work_items++;
    target->unstarted += view != NULL;
    DL_APPEND2(*siblings_of(item), item, prev_sibling, next_sibling);
    return item;
}

struct work_item *work_item_find(const struct group_view *view, uint64_t id)
{
    struct work_item *item;
    DL_SEARCH_SCALAR2(view->ownership->attempts, item, id, id, next_sibling);
    return item;
}

static void set_state(struct work_item *item, enum work_item_state state)
{
    struct target *target = item->target;
    INVARIANT(state > item->state || (state == WORK_ITEM_READY && !item->view));
    if (item->state == WORK_ITEM_READY) {
        DL_DELETE(target->ready, item);
    }
    if (state == WORK_ITEM_READY) {
        DL_APPEND(target->ready, item);
    } else if (item->view) {
        INVARIANT(target->unstarted > 0);
        target->unstarted--;
    }
    item->state = state;
}

/* A dry run must leave nothing behind, so it does not have the target made ready. */
void work_item_offer(struct work_item *item)
{
    struct target *target = item->target;
    set_state(item, WORK_ITEM_READY);
    if (!work_item_is_dry_run(item)) {
        target_wake(target);
    } else if (target->executor) {
        executor_wake(target->executor);
    }
}

struct work *work_item_take(struct work_item *item)
{
    if (!item) {
        return NULL;
    }
    set_state(item, WORK_ITEM_TAKEN);
    return &item->work;
}

struct work *work_item_work(struct work_item *item)
{
    return item->joint ? &item->joint->work : &item->work;
}

void work_item_free(struct work_item *item)
{
    if (item->joint) {
        joint_leave(item->joint);
    }
    if (item->state != WORK_ITEM_TAKEN) {
        set_state(item, WORK_ITEM_TAKEN);
    }
    INVARIANT(item->target->work_items > 0);
    item->target->work_items--;
    DL_DELETE2(*siblings_of(item), item, prev_sibling, next_sibling);
    for (uint32_t i = 0; item->fetched && i < item->work.source_count; i++) {
        detail_free(item->fetched[i]);
    }
    free(item->lock);
    free(item->fetched);
    free(item->sources);
    free(item);
}

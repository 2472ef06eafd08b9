/* Writes an owned group's progress to the home: the core's record, the live state, or a hand-back.
 * A group's next write waits until the last is answered. */
#include <stdlib.h>

#include "base/memory.h"
#include "core/hand_back.h"
#include "core/offer.h"
#include "protocol/live_json.h"
#include "runner/follow_ups.h"
#include "runner/live.h"
#include "runner/state.h"
#include "runner/work_item.h"
#include "store/growth.h"
#include "store/progress.h"

static bool was_started(const struct ownership *ownership)
{
    return ownership->state == OWNERSHIP_RUNNING || ownership->state == OWNERSHIP_ENDED;
}

void record_note_live(struct group_view *view)
{
    CLEANUP(live_clear) struct live live = live_of(view);
    free(view->row.live);
    view->row.live = live_to_json(&live);
}

static void compose_progress(struct group_view *view, struct pg_request *request)
{
    struct ownership *ownership = view->ownership;
    struct group_row *row = &view->row;
    struct progress_row progress = {row->id, group_state(view->group), group_counts(view->group)};
    const struct record *record =
        ownership->releasing
            ? NULL
            : core_record(ownership->runner->core, view->group, timestamp_monotonic_us());
    if (record) {
        progress = (struct progress_row){row->id, &record->state, &record->counts, record->facts,
                                         record->fact_count};
    }
    ownership->recording = record != NULL;
    row->counts = *progress.counts;
    if (!progress.state->settled && !ownership->releasing) {
        record_note_live(view);
    }
    store_facts(request, &progress, row->owner);
    if (view->spec->growth) {
        store_growth(request, &progress, row->owner, view->spec, record ? &record->part : NULL);
    }
    if (progress.state->settled) {
        view->settlement_sent = true;
        follow_ups_compose(view, &progress, request);
        writer_touch_sequence(view->home->node->writer, row->sequence);
        store_settlement(writer_share(view->home->node->writer, SHARED_SETTLEMENTS), &progress,
                         row->owner);
    } else {
        store_progress(request, &progress, row->owner, row->live);
    }
}

static void compose(void *context, struct pg_request *request)
{
    struct group_view *view = context;
    struct ownership *ownership = view->ownership;
    ownership->write_wanted = false;
    if (was_started(ownership)) {
        compose_progress(view, request);
    }
    if (ownership->releasing) {
        store_release(request, &view->row, ownership->releasing,
                      hand_back_rest_us(&ownership->admitted, ownership->releasing,
                                        timestamp_monotonic_us()));
    }
}

/* A write was refused: whether the group's last commit may have settled it, with the news still to
 * come. If that has not come by the write's next try, the journal is asked. */
static bool awaits_last_commit(const struct ownership *ownership)
{
    struct work_item *item = ownership->attempts;
    if (!item || !item->settles) {
        return false;
    }
    if (item->is_overdue) {
        work_hang_up(&item->work);
    }
    item->is_overdue = true;
    return true;
}

/* A node's writes are all answered before the next node joins, so `node` is this write's or NULL.
 */
static void on_written(void *context, const struct written *written)
{
    struct group_view *view = context;
    struct ownership *ownership = view->ownership;
    struct node *node = home_node(view->home);
    /* The last job's commit has settled the group while this write was waiting or out. */
    if (node && was_started(ownership) && group_state(view->group)->settled) {
        node = NULL;
    }
    bool refused = node && !written->error && !progress_was_written(written->reply, view->row.id);
    if (node && (written->error || (refused && awaits_last_commit(ownership)))) {
        writer_add_later(node->writer, &ownership->write);
        return;
    }
    ownership->writing = false;
    if (refused) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the home no longer has a group as this node left it");
        node_lose(node, &error);
    } else if (node && !ownership->releasing) {
        if (ownership->recording) {
            core_recorded(ownership->runner->core, view->group, timestamp_monotonic_us());
        }
        if (ownership->state == OWNERSHIP_RUNNING && view->spec->growth) {
            admission_resize(&ownership->runner->admission, &ownership->admitted,
                             group_size(view->group));
        }
        if (view->row.follow_ups) {
            offer_hurry(&ownership->runner->admission);
            home_wake(view->home);
        }
        if (ownership->write_wanted) {
            record_ask(view);
        }
    }
    group_view_release(view);
}

void record_ask(struct group_view *view)
{
    struct ownership *ownership = view->ownership;
    ownership->write_wanted = true;
    if (ownership->writing || !home_node(view->home) ||
        (was_started(ownership) && group_state(view->group)->settled)) {
        return;
    }
    ownership->writing = true;
    ownership->write = (struct write){compose, on_written, group_view_hold(view)};
    writer_add(view->home->node->writer, &ownership->write);
}

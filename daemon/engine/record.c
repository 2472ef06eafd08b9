/* An owned group's row in the home. One write of it is out at a time. */
#include <stdlib.h>

#include "base/timestamp.h"
#include "engine/live.h"
#include "engine/node.h"
#include "engine/owned.h"
#include "store/progress.h"

static void compose_progress(struct loaded *loaded, struct pg_request *request)
{
    struct owned *owned = loaded->owned;
    struct group_row *row = &loaded->row;
    struct progress_row progress = {row->id, group_state(loaded->group),
                                    group_counts(loaded->group)};
    const struct record *record =
        owned->releasing ? NULL
                         : core_record(loaded->node->core, loaded->group, timestamp_monotonic_us());
    if (record) {
        progress = (struct progress_row){row->id, &record->state, &record->counts, record->facts,
                                         record->fact_count};
    }
    owned->recording = record != NULL;
    row->counts = *progress.counts;
    if (!owned->releasing) {
        free(row->live);
        row->live = progress.state->settled ? NULL : live_describe(loaded);
    }
    store_facts(request, &progress, row->owner);
    if (progress.state->settled) {
        store_settlement(writer_share(loaded->node->writer, SHARED_SETTLEMENTS), &progress,
                         row->owner);
    } else {
        store_progress(request, &progress, row->owner, row->live);
    }
}

static void compose(void *context, struct pg_request *request)
{
    struct loaded *loaded = context;
    struct owned *owned = loaded->owned;
    owned->write_wanted = false;
    if (owned->started) {
        compose_progress(loaded, request);
    }
    if (owned->releasing) {
        store_release(request, loaded->row.id, loaded->row.owner, owned->releasing);
    }
}

/* Writes are answered only while their node is the engine's. */
static void on_written(void *context, const struct written *written)
{
    struct loaded *loaded = context;
    struct owned *owned = loaded->owned;
    struct node *node = engine_node(loaded->engine);
    if (node && written->error) {
        writer_add_later(node->writer, &owned->write);
        return;
    }
    owned->writing = false;
    struct row row;
    if (node && !result_find_id(written->results[written->count - 1], loaded->row.id, &row)) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the home no longer has a group as this node left it");
        node_lose(node, &error);
    } else if (node && !owned->releasing) {
        if (owned->recording) {
            core_recorded(node->core, loaded->group, timestamp_monotonic_us());
        }
        if (owned->write_wanted) {
            record_ask(loaded);
        }
    }
    loaded_release(loaded);
}

void record_ask(struct loaded *loaded)
{
    struct owned *owned = loaded->owned;
    owned->write_wanted = true;
    if (owned->writing || loaded->node->lost ||
        (owned->started && group_state(loaded->group)->settled)) {
        return;
    }
    owned->writing = true;
    owned->write = (struct write){compose, on_written, loaded_hold(loaded)};
    writer_add(loaded->node->writer, &owned->write);
}

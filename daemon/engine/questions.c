/* Two things that the core has asked of a database: `hold_while`, and the order of commits. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "engine/dispatch.h"
#include "engine/owned.h"
#include "store/snapshot.h"

enum {
    HOLD_TIMEOUT_MS = 10000,
    RETRY_DELAY_MS = 100,
};

struct hold_question {
    struct loaded *loaded;
    uint32_t group_target;
};

/* Returns what is wrong, or NULL. As in a WHERE clause, NULL and no row are not true. */
static const char *read_hold(const struct detail *detail, bool *hold)
{
    const char *rows = detail->rows ? detail->rows : "[]";
    if (detail->failure != FAILURE_NONE) {
        return detail->message ? detail->message : "it failed";
    }
    if (strcmp(rows, "[[\"f\"]]") == 0 || strcmp(rows, "[[null]]") == 0 ||
        (strcmp(rows, "[]") == 0 && !detail->truncated)) {
        *hold = false;
        return NULL;
    }
    return strcmp(rows, "[[\"t\"]]") == 0 ? NULL : "it must return one boolean";
}

static void on_hold(void *context, struct detail *detail, const char *trouble)
{
    CLEANUP(memory_release) struct hold_question *question = context;
    struct loaded *loaded = question->loaded;
    if (loaded->node && !loaded->node->lost) {
        bool hold = true;
        free(loaded->owned->hold_trouble);
        loaded->owned->hold_trouble = memory_string(detail ? read_hold(detail, &hold) : trouble);
        core_hold_answered(loaded->node->core, loaded->group, question->group_target, hold,
                           timestamp_monotonic_us());
        engine_pump(loaded->engine);
    }
    detail_free(detail);
    loaded_release(loaded);
}

void hold_ask(struct loaded *loaded, uint32_t group_target)
{
    struct hold_question *question = memory_zeroed(1, sizeof *question);
    *question = (struct hold_question){loaded_hold(loaded), group_target};
    struct work work = {.purpose = WORK_QUERY,
                        .spec = loaded->spec,
                        .group = loaded->row.id,
                        .sql = loaded->spec->hold_while,
                        .timeout_ms = HOLD_TIMEOUT_MS};
    probe_run(target_named(loaded->engine, loaded->spec->targets[group_target]), &work, on_hold,
              question);
}

static void ask_order(void *context);

static void on_order(void *context, const struct pg_reply *reply)
{
    struct loaded *loaded = context;
    if (loaded->node && reply->status != PG_OK) {
        engine_defer(loaded->engine, RETRY_DELAY_MS, ask_order, loaded);
        return;
    }
    if (loaded->node) {
        size_t count;
        uint32_t *jobs = commit_order_read(reply->results[0], &count);
        core_undo_ordered(loaded->node->core, loaded->group, jobs, count, timestamp_monotonic_us());
        engine_pump(loaded->engine);
    }
    loaded_release(loaded);
}

static void ask_order(void *context)
{
    struct loaded *loaded = context;
    if (!loaded->node) {
        loaded_release(loaded);
        return;
    }
    struct pg_request *request = pg_request_new();
    store_commit_order(request, loaded->row.id);
    pg_pool_send(loaded->engine->reads, request, on_order, loaded);
}

void undo_order_ask(struct loaded *loaded)
{
    ask_order(loaded_hold(loaded));
}

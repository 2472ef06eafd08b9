#include "engine/loaded.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/owned.h"

enum {
    KEPT_GROUP_BYTES_MAX = 256 * 1024,
    KEPT_BYTES_MAX = 16 * 1024 * 1024,
    KEPT_RESULTS_MAX = 64,
};

struct kept {
    uint32_t job;
    struct detail *detail;
    struct kept *next;
};

struct loaded *loaded_new(struct engine *engine, struct group_row *row)
{
    struct loaded *loaded = memory_zeroed(1, sizeof *loaded);
    loaded->engine = engine;
    loaded->holders = 1;
    loaded->row = *row;
    loaded->legacy.first_fulfilled = NO_JOB;
    *row = (struct group_row){0};
    return loaded;
}

struct loaded *loaded_hold(struct loaded *loaded)
{
    loaded->holders++;
    return loaded;
}

void loaded_release(struct loaded *loaded)
{
    if (!loaded || --loaded->holders > 0) {
        return;
    }
    for (struct kept *kept = loaded->kept, *next; kept; kept = next) {
        next = kept->next;
        detail_free(kept->detail);
        free(kept);
    }
    loaded->engine->kept_bytes -= loaded->kept_bytes;
    if (loaded->owned) {
        free(loaded->owned->hold_trouble);
        free(loaded->owned);
    }
    free(loaded->legacy.backoffs);
    group_free(loaded->group);
    spec_free(loaded->spec);
    group_row_clear(&loaded->row);
    free(loaded);
}

void loaded_take_body(struct loaded *loaded, struct loaded *from)
{
    loaded->spec = from->spec;
    loaded->group = from->group;
    loaded->legacy = from->legacy;
    from->legacy.backoffs = NULL;
    from->spec = NULL;
    from->group = NULL;
}

void loaded_keep(struct loaded *loaded, uint32_t job, const struct detail *detail)
{
    /* Each counts as a share of the room at least, which keeps the list short. */
    size_t least = KEPT_GROUP_BYTES_MAX / KEPT_RESULTS_MAX;
    size_t size = detail_size(detail) > least ? detail_size(detail) : least;
    if (loaded->kept_bytes + size > KEPT_GROUP_BYTES_MAX ||
        loaded->engine->kept_bytes + size > KEPT_BYTES_MAX || loaded_kept(loaded, job)) {
        return;
    }
    struct kept *kept = memory_zeroed(1, sizeof *kept);
    *kept = (struct kept){job, detail_copy(detail), loaded->kept};
    loaded->kept = kept;
    loaded->kept_bytes += size;
    loaded->engine->kept_bytes += size;
}

const struct detail *loaded_kept(const struct loaded *loaded, uint32_t job)
{
    for (const struct kept *kept = loaded->kept; kept; kept = kept->next) {
        if (kept->job == job) {
            return kept->detail;
        }
    }
    return NULL;
}

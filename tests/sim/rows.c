/* The table of a group that grows, on each of its targets: others' writes to it, how it is cut, and
 * what the group's statements do to it. A set of rows has a bit for each key. A job's values are
 * its bounds, also for the one row of a query. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "core/pending_writes.h"
#include "sim/world.h"

enum {
    KEYS = 32,
    WRITES_MAX = 8,
    ROWS_OF_PASS = 4,
    /* So that a size which the core chooses by time is a few keys. */
    ROWS_OF_HEAVY_KEY = 40,
};

static uint32_t keys_between(int first, int end)
{
    return (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first));
}

static uint32_t keys_of(const char *values)
{
    char *comma;
    int first = (int)strtol(values + 1, &comma, 10);
    return keys_between(first, (int)strtol(comma + 1, NULL, 10));
}

static uint32_t lowest(uint32_t keys, int64_t count)
{
    uint32_t rest = keys;
    for (; rest != 0 && count > 0; count--) {
        rest &= rest - 1;
    }
    return keys & ~rest;
}

static int end_of(uint32_t keys)
{
    return KEYS - __builtin_clz(keys);
}

static void insert_or_delete(void *subject)
{
    struct stored *stored = subject;
    uint32_t group_target = world_pick(stored->world, stored->spec->target_count);
    uint32_t key = world_pick(stored->world, KEYS);
    struct table *table = &stored->tables[group_target];
    table->present ^= 1U << key;
    table->throughout &= table->present;
    TRACE(stored->world, "key %u of %s is %s on its target %u", key, stored->spec->key,
          table->present >> key & 1 ? "inserted" : "deleted", group_target);
}

void rows_fill(struct stored *stored)
{
    static const uint32_t percents[] = {0, 10, 10, 25, 25, 25, 50, 90};
    struct world *world = stored->world;
    for (uint32_t i = 0; i < stored->spec->target_count; i++) {
        struct table *table = &stored->tables[i];
        uint32_t percent = stored->hopeless ? 90 : percents[world_pick(world, COUNT_OF(percents))];
        for (uint32_t key = 0; key < KEYS; key++) {
            table->present |= (uint32_t)world_chance(world, percent) << key;
        }
        table->throughout = table->present;
    }
    for (uint32_t left = world_pick(world, WRITES_MAX); left > 0; left--) {
        world_at(world, world->now_us + world_pick(world, 100000), NULL, insert_or_delete, stored);
    }
}

static struct table *table_of(const struct backend *backend)
{
    return &backend->load->stored->tables[backend->group_target];
}

void rows_aim(struct backend *backend)
{
    const struct growth *growth = backend->load->spec->growth;
    backend->keys =
        arena_array(&backend->load->node->world->arena, backend->step_count, sizeof *backend->keys);
    for (uint32_t i = 0; growth && i < backend->step_count; i++) {
        const struct grown_job *job = &growth->jobs[backend->steps[i].job];
        backend->keys[i] = job->values                ? keys_of(job->values)
                           : job->kind == GROWN_EMPTY ? 0
                                                      : UINT32_MAX;
    }
}

enum failure_code rows_touch(struct backend *backend, uint32_t step)
{
    const struct spec *spec = backend->load->stored->spec;
    const struct entry *entry = spec->entries;
    struct table *table = table_of(backend);
    uint32_t job = backend->steps[step].job;
    uint32_t *keys = &backend->keys[step];
    if (!spec->growth || backend->kind == STEP_UNDO || backend->cut) {
        return FAILURE_NONE;
    }
    if (entry->expansion == EXPANSION_REPEAT && backend->load->has_lost_attempt &&
        world_chance(backend->load->node->world, 50)) {
        TRACE(backend->load->node->world, "others have deleted the rest of %s", spec->key);
        table->present = table->throughout = 0;
    }
    *keys &= table->present;
    if (entry->expansion == EXPANSION_REPEAT) {
        *keys = lowest(*keys & ~table->changed, ROWS_OF_PASS);
        if (spec->growth->jobs[job].size > entry->max_passes) {
            return FAILURE_LIMIT;
        }
    }
    int rows = __builtin_popcount(*keys);
    return entry->expect_rows.given && growth_kind_of(spec, job) != GROWN_EMPTY &&
                   (rows < entry->expect_rows.min || rows > entry->expect_rows.max)
               ? FAILURE_ROW_COUNT
               : FAILURE_NONE;
}

void rows_change(const struct backend *backend, uint32_t step)
{
    struct stored *stored = backend->load->stored;
    struct table *table = table_of(backend);
    uint32_t job = backend->steps[step].job;
    if (backend->kind == STEP_UNDO) {
        table->changed &= ~stored->jobs[job].keys;
        return;
    }
    REQUIRE(stored, (table->changed & backend->keys[step]) == 0,
            "Once: job %u changes a row that has been changed", job);
    stored->jobs[job].keys = backend->keys[step];
    table->changed |= backend->keys[step];
}

void rows_look(struct backend *backend)
{
    backend->keys_seen = backend->keys[0] & table_of(backend)->present;
}

static void add_job(struct cut *cut, enum grown_kind kind, int first, int end, int64_t size,
                    int padding)
{
    CLEANUP(buffer_free) struct buffer values = {0};
    buffer_add_format(&values, "[%d,%d]%*s", first, end, padding, "");
    cut_add(cut, kind, values.data, size);
}

static void cut_table(const struct backend *backend)
{
    struct cut *cut = backend->cut;
    const struct spec *spec = backend->load->spec;
    int64_t weight = spec->entries->table.chunk > 0 ? 1 : ROWS_OF_HEAVY_KEY;
    uint32_t left = backend->keys_seen;
    uint32_t bounds = spec->growth->jobs[cut->job].values ? backend->keys[0] : left;
    if (bounds == 0) {
        return;
    }
    REQUIRE(backend->load->stored, cut->chunk_size > 0 && cut->chunks_max > 0,
            "the cut of job %u is asked for no rows", cut->job);
    int first = __builtin_ctz(bounds);
    do {
        uint32_t chunk = lowest(left, (MAX(cut->chunk_size, 1) + weight - 1) / weight);
        left &= ~chunk;
        int end = end_of(left ? chunk : bounds);
        add_job(cut, GROWN_READY, first, end,
                MIN(__builtin_popcount(chunk) * weight, cut->chunk_size), 0);
        first = end;
    } while (left && cut->count < cut->chunks_max);
    if (left) {
        add_job(cut, GROWN_REMAINDER, first, end_of(bounds), __builtin_popcount(left) * weight, 0);
    }
}

/* Two wide rows fill a record. */
static void cut_query(const struct backend *backend)
{
    uint32_t wide_left = backend->load->stored->wide_rows;
    for (int key = 0; key < KEYS; key++) {
        if (backend->keys_seen >> key & 1) {
            add_job(backend->cut, GROWN_READY, key, key + 1, 0,
                    wide_left > 0 ? RECORD_BYTES_MAX / 2 : 0);
            wide_left -= wide_left > 0;
        }
    }
}

void rows_cut(const struct backend *backend)
{
    (growth_is(backend->load->spec, EXPANSION_TABLE) ? cut_table : cut_query)(backend);
    if (backend->cut->count == 0) {
        cut_add(backend->cut, GROWN_EMPTY, NULL, 0);
    }
}

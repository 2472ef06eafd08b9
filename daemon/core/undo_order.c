#include "core/undo_order.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/heap.h"
#include "core/jobs.h"

/* What is left to place of an entry. It is clear once its jobs have their places and every entry
 * after it is clear. */
struct unplaced {
    uint32_t jobs;       /* that have no place yet */
    uint32_t dependents; /* that are not clear */
    struct heap put_off; /* its jobs whose turn came too soon, by that turn */
};

struct sorting {
    const struct spec *spec;
    struct unplaced *entries;
    uint32_t *cleared; /* a work list of entries */
    struct heap ready;
    uint32_t *order;
    size_t count;
};

static uint32_t *latest_first(const struct group *group, const uint32_t *commits,
                              size_t commit_count, size_t *count)
{
    uint32_t total = group->spec->job_count;
    uint32_t *jobs = memory_zeroed((size_t)total + 1, sizeof *jobs);
    CLEANUP(memory_release) bool *seen = memory_zeroed((size_t)total + 1, sizeof *seen);
    *count = 0;
    for (size_t i = 0; i < commit_count + total; i++) {
        uint32_t job = i < commit_count ? commits[i] : total - 1 - (uint32_t)(i - commit_count);
        if (job < total && !seen[job] &&
            job_can_be_undone(group->jobs[job], spec_entry_of(group->spec, job))) {
            seen[job] = true;
            jobs[(*count)++] = job;
        }
    }
    return jobs;
}

static void clear(struct sorting *sorting, uint32_t root)
{
    size_t depth = 0;
    sorting->cleared[depth++] = root;
    while (depth > 0) {
        const struct entry *entry = &sorting->spec->entries[sorting->cleared[--depth]];
        for (uint32_t i = 0; i < entry->after_count; i++) {
            struct unplaced *needed = &sorting->entries[entry->after[i]];
            if (--needed->dependents > 0) {
                continue;
            }
            for (size_t k = 0; k < needed->put_off.count; k++) {
                heap_put(&sorting->ready, needed->put_off.items[k]);
            }
            heap_free(&needed->put_off);
            if (needed->jobs == 0) {
                sorting->cleared[depth++] = entry->after[i];
            }
        }
    }
}

static void count_unplaced(struct sorting *sorting, size_t job_count)
{
    const struct spec *spec = sorting->spec;
    for (size_t i = 0; i < job_count; i++) {
        sorting->entries[entry_number(sorting->spec, sorting->order[i])].jobs++;
    }
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        for (uint32_t i = 0; i < spec->entries[e].after_count; i++) {
            sorting->entries[spec->entries[e].after[i]].dependents++;
        }
    }
    /* Found first, since clearing one of these makes others look like them. */
    CLEANUP(memory_release) bool *idle = memory_zeroed((size_t)spec->entry_count + 1, sizeof *idle);
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        idle[e] = sorting->entries[e].jobs == 0 && sorting->entries[e].dependents == 0;
    }
    for (uint32_t e = 0; e < spec->entry_count; e++) {
        if (idle[e]) {
            clear(sorting, e);
        }
    }
}

static void place_ready(struct sorting *sorting)
{
    const struct heap_item *top;
    while ((top = heap_top(&sorting->ready))) {
        uint32_t job = (uint32_t)top->value;
        uint32_t e = entry_number(sorting->spec, job);
        heap_remove(&sorting->ready, 0);
        sorting->order[sorting->count++] = job;
        if (--sorting->entries[e].jobs == 0) {
            clear(sorting, e);
        }
    }
}

/* It sorts in place: a job is only ever moved to a place whose turn has come. */
uint32_t *undo_order(const struct group *group, const uint32_t *commits, size_t commit_count,
                     size_t *count)
{
    size_t entry_count = (size_t)group->spec->entry_count + 1;
    struct sorting sorting = {.spec = group->spec,
                              .entries = memory_zeroed(entry_count, sizeof *sorting.entries),
                              .cleared = memory_zeroed(entry_count, sizeof *sorting.cleared),
                              .order = latest_first(group, commits, commit_count, count)};
    count_unplaced(&sorting, *count);
    for (size_t turn = 0; turn < *count; turn++) {
        uint32_t job = sorting.order[turn];
        struct unplaced *unplaced = &sorting.entries[entry_number(sorting.spec, job)];
        heap_put(unplaced->dependents > 0 ? &unplaced->put_off : &sorting.ready,
                 (struct heap_item){(int64_t)turn, job});
        place_ready(&sorting);
    }
    heap_free(&sorting.ready);
    free(sorting.entries);
    free(sorting.cleared);
    return sorting.order;
}

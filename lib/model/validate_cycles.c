#include "base/buffer.h"
#include "base/memory.h"
#include "model/validate.h"

enum {
    CYCLE_TEXT_MAX = 400
};

enum visit {
    VISIT_NEW,
    VISIT_ON_PATH,
    VISIT_DONE
};

struct frame {
    uint32_t entry;
    uint32_t next_edge;
};

/* The path ends in an entry that is after `start`, which is on the path too. */
static bool refuse_cycle(const struct spec *spec, const struct frame *path, uint32_t depth,
                         uint32_t start, struct error *error)
{
    uint32_t at = 0;
    while (path[at].entry != start) {
        at++;
    }
    CLEANUP(buffer_free) struct buffer names = {0};
    for (; at < depth && names.length < CYCLE_TEXT_MAX; at++) {
        buffer_add_format(&names, "\"%.60s\" after ", spec->entries[path[at].entry].name);
    }
    return error_set(error, ERROR_INVALID,
                     "jobs[%u].after: a cycle, in which no job could start (%s%s\"%.60s\"); remove "
                     "one of these dependencies",
                     start, buffer_text(&names), at < depth ? "... after " : "",
                     spec->entries[start].name);
}

/* Depth first, on a stack of our own: a chain may be a million entries long. */
static bool explore(const struct spec *spec, uint32_t root, uint8_t *visits, struct frame *path,
                    struct error *error)
{
    uint32_t depth = 0;
    path[depth++] = (struct frame){.entry = root};
    visits[root] = VISIT_ON_PATH;
    while (depth > 0) {
        struct frame *frame = &path[depth - 1];
        const struct entry *entry = &spec->entries[frame->entry];
        if (frame->next_edge == entry->after_count) {
            visits[frame->entry] = VISIT_DONE;
            depth--;
            continue;
        }
        uint32_t next = entry->after[frame->next_edge++];
        if (visits[next] == VISIT_ON_PATH) {
            return refuse_cycle(spec, path, depth, next, error);
        }
        if (visits[next] == VISIT_NEW) {
            visits[next] = VISIT_ON_PATH;
            path[depth++] = (struct frame){.entry = next};
        }
    }
    return true;
}

bool spec_validate_no_cycles(const struct spec *spec, struct error *error)
{
    CLEANUP(memory_release) uint8_t *visits = memory_zeroed(spec->entry_count, sizeof *visits);
    CLEANUP(memory_release) struct frame *path = memory_zeroed(spec->entry_count, sizeof *path);
    for (uint32_t i = 0; i < spec->entry_count; i++) {
        if (visits[i] == VISIT_NEW && !explore(spec, i, visits, path, error)) {
            return false;
        }
    }
    return true;
}

/* A group in memory: its row, its spec and its progress. One that a node owns is kept current by
 * the core; any other is a snapshot. Whoever keeps a pointer across a pass of the loop holds it. */
#pragma once

#include "engine/state.h"
#include "store/group_row.h"

struct loaded {
    struct engine *engine;
    uint32_t holders;
    struct group_row row; /* its state and counts are those at loading: ask `group` */
    struct spec *spec;    /* these two are NULL while an adopted group is read, */
    struct group *group;  /* and in a snapshot of the row alone */
    struct legacy legacy; /* of a group that was read to run, until it is started */
    uint32_t comparisons; /* that are reading the spec on the worker */
    struct kept *kept;
    size_t kept_bytes;

    struct node *node; /* set while it is owned */
    struct owned *owned;
    UT_hash_handle hh;
};

/* Takes the row's strings. The caller holds the result. */
struct loaded *loaded_new(struct engine *engine, struct group_row *row);
struct loaded *loaded_hold(struct loaded *loaded);
void loaded_release(struct loaded *loaded);

/* Moves the spec and the progress of `from` to `loaded`, which has only its row. */
void loaded_take_body(struct loaded *loaded, struct loaded *from);

/* Keeps a copy of a committed job's result if there is room, which spares reading it back. */
void loaded_keep(struct loaded *loaded, uint32_t job, const struct detail *detail);
/* NULL if it was not kept. It lasts as long as the group. */
const struct detail *loaded_kept(const struct loaded *loaded, uint32_t job);

/* A big group is decoded on the worker, and is not run while max_groups_mb is full. */
bool loaded_is_big(size_t document_length, uint32_t job_count);

/* Gets the group, which it must hold if it wants to keep it, or NULL and the error. */
typedef void loaded_ready(void *context, struct loaded *loaded, const struct error *error);

/* Reads a snapshot of the group from the home: ERROR_NOT_FOUND if it is gone. The caller may change
 * it. `ready` is called once, never from inside this call; in engine_free, with an error. */
void loaded_read(struct engine *engine, struct id id, loaded_ready *ready, void *context);
/* The same, but ERROR_OVERLOADED for a big group that finds no room and is not being stopped. */
void loaded_read_to_run(struct engine *engine, struct id id, loaded_ready *ready, void *context);

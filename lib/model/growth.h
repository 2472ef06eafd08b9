/* The jobs of a group that finds them as it runs: the chunks of a table, the rows of a query, a
 * range of dates, or the passes of a `repeat`.
 *
 * Such a group begins with one job on each target. A job that stands for work which is yet to be
 * found is a remainder. An attempt at a remainder is a cut: it changes no data, but makes the
 * remainder an ordinary job and may add further ones, the last of which may be the next remainder.
 * A cut is applied here only once the home has stored it. The spec owns its growth. */
#pragma once

#include "model/spec.h"

enum {
    GROWTH_BYTES_MAX = 64 * 1024 * 1024 /* of all jobs' values */
};

#define GROWTH_LIMIT_MESSAGE                                                                       \
    "a group has at most 1,000,000 jobs, with 64 MiB of values; split the work into several "      \
    "groups"

/* The letters are stored. */
enum grown_kind {
    GROWN_REMAINDER = 'r',
    GROWN_READY = 'j',
    GROWN_EMPTY = 'e', /* the cut found nothing, so this job runs no statement */
};

struct grown_job {
    /* A JSON array of texts and nulls, or NULL: a row, or a chunk's lower and then its upper bound.
     */
    const char *values;
    /* For a table, the rows that it had at the cut, or a remainder's estimate. For a `repeat`, the
     * number of the pass. */
    int64_t size;
    uint32_t target;
    uint8_t kind;
    bool too_big; /* a chunk that has timed out, and is to be cut again; this is not stored */
};

struct grown_target {
    const char *table_key; /* see model/chunk.h; NULL before the first cut */
    uint32_t last_job;
};

struct growth {
    struct spec *spec;
    struct grown_job *jobs; /* as many as the spec has */
    size_t capacity;
    struct grown_target *targets;
    size_t bytes;
    int64_t table_rows; /* the sum of a table's sizes */
};

/* What a cut is asked for and, in its own arena, what it has found. */
struct cut {
    uint32_t job;
    int64_t chunk_size; /* these two are for a table */
    uint32_t chunks_max;

    struct arena arena;
    struct grown_job *jobs; /* what `job` becomes, and then the new ones */
    size_t count, capacity;
    size_t bytes;
    const char *table_key; /* from a table's first cut */
    const char *columns;   /* of a query in a dry run, as a JSON array */
};

/* As much of a cut as one write stores: its jobs `from` and before `end`. The job that was cut is
 * stored with the last part, and only then does the group count the others as its own. */
struct cut_part {
    const struct cut *cut; /* or NULL */
    size_t from, end;
    uint32_t first_job; /* the number that the first new job of the whole cut gets */
};

/* Gives a spec that has just been numbered its first jobs. */
void growth_begin(struct spec *spec);
void growth_free(struct growth *growth);
/* Replaces the job, or adds it if it is the next. Copies the texts; `table_key` may be NULL. */
void growth_put(struct growth *growth, uint32_t job, struct grown_job grown, const char *table_key);
void growth_apply(struct growth *growth, const struct cut *cut);
bool growth_has_room(const struct growth *growth, size_t jobs, size_t bytes);

static inline bool growth_is(const struct spec *spec, enum expansion expansion)
{
    return spec->growth && spec->entries->expansion == expansion;
}

/* Every job of a group that does not grow is ready. */
static inline enum grown_kind growth_kind_of(const struct spec *spec, uint32_t job)
{
    return spec->growth ? spec->growth->jobs[job].kind : GROWN_READY;
}

/* The rows of a table that the job stands for; 0 in any other group. */
static inline int64_t growth_table_rows(const struct spec *spec, uint32_t job)
{
    return growth_is(spec, EXPANSION_TABLE) ? spec->growth->jobs[job].size : 0;
}

/* Makes `params`, which has `count`, a longer array with the job's values at its end. Returns the
 * new count. */
uint32_t growth_add_params(const struct spec *spec, uint32_t job, struct arena *arena,
                           const struct param **params, uint32_t count);

struct cut *cut_new(uint32_t job);
/* Copies the values. The job is on the target of the one that is cut. */
void cut_add(struct cut *cut, enum grown_kind kind, const char *values, int64_t size);
/* Forgets what it has found. */
void cut_clear(struct cut *cut);
void cut_free(struct cut *cut);

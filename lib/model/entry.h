/* What one entry expands to, row by row. Works before the spec is bound. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/spec.h"

static inline bool entry_grows(const struct entry *entry)
{
    return entry->expansion >= EXPANSION_DATES;
}

/* How many parameters each of the entry's jobs has, without a chunk's bounds. For a `query` it is
 * the most that they may have. */
uint32_t entry_width(const struct entry *entry);
/* For an entry that does not grow. In `arena` or the spec's own. */
const struct param *entry_params(const struct entry *entry, uint32_t row, struct arena *arena);
/* Adds the job key of the row that has these parameters. Fails if a placeholder has no text to
 * stand for, or the key is empty or too long. */
bool entry_key(const struct entry *entry, const struct param *params, uint32_t width,
               struct buffer *out, struct error *error);
/* The member of the document that gives the entry its jobs, or NULL. */
const char *entry_expansion_name(const struct entry *entry);
/* Whether the parameter, from 0, is part of the entry's job keys. */
bool entry_key_takes(const struct entry *entry, uint32_t index);
/* The number of chunks, or UINT64_MAX if that does not fit. `step` is positive. */
uint64_t range_chunk_count(struct range range);

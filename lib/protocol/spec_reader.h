/* What the files that read a group document share; private to this folder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "model/names.h"
#include "model/spec.h"
#include "protocol/field.h"

struct spec_reader {
    struct spec *spec;
    struct arena *arena; /* the spec's */
    struct error *error;
    struct names entry_names;
    struct buffer text; /* the parameter that was read last */
    uint64_t row_count; /* of the entries so far */
};

static inline unsigned spec_stated(const struct field *field, enum stated flag)
{
    return field_is_given(field) ? flag : 0;
}

/* The form of every field, without spec_validate's rules. Returns an unbound spec with its
 * fingerprint, or NULL. */
struct spec *spec_read(struct json group, struct error *error);
bool spec_read_entries(struct spec_reader *reader, const struct field *jobs);

/* `fields` has one for each kind. It needs the entries. */
bool spec_read_follow_ups(struct spec *spec, const struct field *fields, struct error *error);
bool spec_validate_follow_ups(const struct spec *spec, struct error *error);

/* These need the entry's `after`; an undo's parameters need its expansion too. */
bool spec_read_params(struct spec_reader *reader, const struct field *params, struct entry *entry,
                      struct statement *statement);
bool spec_read_expansion(struct spec_reader *reader, const struct field *each,
                         const struct field *range, struct entry *entry);

bool spec_read_undo(struct spec_reader *reader, const struct field *field, struct entry *entry);

/* Each of these passes an absent field. */
bool spec_is_of_dates(const struct field *range);
bool spec_read_dates(struct spec_reader *reader, const struct field *range, struct entry *entry);
bool spec_read_query(struct spec_reader *reader, const struct field *query, struct entry *entry);
bool spec_read_table(struct spec_reader *reader, const struct field *table, struct entry *entry);
bool spec_read_repeat(struct spec_reader *reader, const struct field *repeat, struct entry *entry);

bool spec_read_migration(struct spec_reader *reader, const struct field *field,
                         struct entry *entry);
bool spec_read_expect_rows(struct spec_reader *reader, const struct field *field,
                           struct entry *entry);
bool spec_read_retry(struct spec_reader *reader, const struct field *retry, struct entry *entry);
bool spec_read_isolation(struct spec_reader *reader, const struct field *isolation,
                         struct entry *entry);
bool spec_read_settings(struct spec_reader *reader, const struct field *settings,
                        struct entry *entry);

/* For qsort and bsearch over an entry's `after`. */
int spec_order_entries(const void *left, const void *right);

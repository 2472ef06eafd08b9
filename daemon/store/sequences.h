/* The order of the groups in a sequence. migrations/home/0012_sequences.sql says how it is kept. */
#pragma once

#include "pg/pool.h"
#include "store/sequences.sql.h"

/* Adds advance_sequences, with its lock. It goes after the statements that have changed a group of
 * the sequence. */
void store_advance(struct pg_request *request, const char *sequence, int64_t node);

/* The group that the others of a sequence wait for. It owns its strings. */
struct sequence_head {
    char *key; /* NULL if there is none */
    char *user;
    bool settled; /* so the sequence is held */
};

struct sequence_head sequence_head_read(struct pg_row *row);
void sequence_head_clear(struct sequence_head *head);

/* It borrows its strings from the result. */
struct held_sequence {
    const char *name;
    const char *key;
    int64_t since_us;
    int64_t groups_behind;
};

/* For oldest_held_sequences. */
struct held_sequence held_sequence_read(const PGresult *result, int index);
void store_lock_sequence(struct pg_request *request, const char *sequence);

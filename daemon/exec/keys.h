/* Job keys, which an attempt claims in its own transaction before any of its steps is sent. */
#pragma once

#include "base/buffer.h"
#include "exec/steps.h"
#include "protocol/fingerprint.h"

/* How far a script with a job key and a LOCK has come. Its first run goes from USUAL to TRIAL and
 * starts over; the second goes from USUAL to DUE and LAST. */
enum late_claim {
    CLAIM_USUAL, /* it is no such script */
    CLAIM_TRIAL, /* the claim is made only to see whether the key is free */
    CLAIM_DUE,   /* the script runs without it */
    CLAIM_LAST,  /* it is made for good */
};

struct key_claim {
    bool awaits_table; /* that wait is not the job's, so its timeout has yet to begin */
    uint32_t claimed;
    const char **plain; /* by step, in `arena`; NULL, as is an item, where plain as written */
    struct arena arena;
    struct buffer respelled; /* the steps whose key was applied with parameters in other words */
    enum late_claim late;
    struct detail *own_detail; /* the step's, during CLAIM_LAST */
    char *login_path;          /* the search_path that CLAIM_LAST is to record */
};

/* keys.c */
/* Ends the flight. Steps that are replays get their details; then steps_send follows. */
void keys_claim(struct run *run);
void keys_store_results(struct run *run, uint32_t first, uint32_t end);
void keys_clear(struct key_claim *keys);
const char *keys_of(const struct run *run, uint32_t step, struct arena *arena);
/* Adds a step's parameters to an array, as a key stores them. key_work_make has checked them. */
void keys_add_params(struct run *run, uint32_t step, struct buffer *array);
/* Adds a step's plain key to an array, or NULL if that is the key itself. */
void keys_add_plain(const struct run *run, uint32_t step, struct buffer *array);

/* What the run's keys stand for: both claim_keys and find_key_holders take it as KEY_WORK. */
struct key_work {
    struct buffer keys, plain_keys, param_digests; /* arrays, by step */
    struct part_digest statement, settings;
    const char *login_options;
};
#define KEY_WORK(run, w)                                                                           \
    .key = pg_array(&(w).keys), .plain = pg_array(&(w).plain_keys),                                \
    .digest = pg_array(&(w).param_digests), .owner = pg_text((run)->work->user),                   \
    .installation = pg_id((run)->executor->options.installation),                                  \
    .options = pg_bytes((w).login_options, strlen((w).login_options)),                             \
    .statement = pg_bytes((w).statement.bytes, sizeof(w).statement.bytes),                         \
    .settings = pg_bytes((w).settings.bytes, sizeof(w).settings.bytes)
/* Fills in a zeroed one. False if the run has failed. */
bool key_work_make(struct run *run, struct key_work *work);
void key_work_free(struct key_work *work);

/* plain_keys.c */
/* Learns the plain form of the steps' keys, if they have parameters; then keys_claim follows. */
void plain_keys_claim(struct run *run);

/* taken_keys.c */
/* For a claim that did not get all its keys. Ends the flight; then steps_send follows. */
void taken_keys_compare(struct run *run);

/* late_claim.c */
/* Whether a keyed attempt is to run its steps before it claims. */
bool late_claim_skips_first(struct run *run);
/* The steps have run, and the session is reclaimed: claims the key for good. */
void late_claim_send(struct run *run);
/* Comes first wherever a claim may have been answered. True if it has taken the run further. */
bool late_claim_take_answer(struct run *run);

/* Job keys, which an attempt claims in its own transaction before any of its steps is sent. */
#pragma once

#include "base/buffer.h"
#include "exec/binds.h"
#include "exec/steps.h"
#include "protocol/fingerprint.h"

/* How far a script with a job key and a LOCK has come. It starts over after CLAIM_TRIAL. */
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
struct key_work {
    struct part_digest statement, settings;
};
/* Binds the steps' keys and the digests of their parameters, then the user, the installation, the
 * login's options and the two digests, which `work` holds. False if the run has failed. */
bool keys_bind_work(struct run *run, struct key_work *work, struct binds *binds);
#define KEYS_FIRST_SCHEMA "(SELECT coalesce(pg_catalog.current_schema()::pg_catalog.text, ''))"
#define KEYS_LOGIN_DIGEST                                                                          \
    "(SELECT pg_catalog.sha256(pg_catalog.convert_to(session_user || ' '"                          \
    " || pg_catalog.current_setting('search_path') || ' ', 'UTF8') || $5::pg_catalog.bytea))"
/* Adds the parameters of a step that keys_bind_work has passed to an array, as a key stores them.
 */
void keys_add_params(struct run *run, uint32_t step, struct buffer *array);
/* Binds an array of the steps' plain keys, with NULL for each that is the key itself. */
void keys_bind_plain(const struct run *run, struct binds *binds);
/* Adds one of them to such an array. */
void keys_add_plain(const struct run *run, uint32_t step, struct buffer *array);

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

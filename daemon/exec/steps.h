/* Sending a run's steps: which statement goes out next, and with what parameters. */
#pragma once

#include "base/arena.h"
#include "model/spec.h"
#include "pg/connection.h"

struct run;

typedef void run_action(struct run *run);

struct step_cursor {
    uint32_t sent, answered, journaled; /* each is the first step that is not yet so */
    uint32_t last_sent;                 /* the step; replayed ones are not sent */
    const struct entry *entry;          /* whose settings are in force */
    uint32_t *entry_steps;        /* atomic: one more than the step of each entry's first job */
    uint32_t source_hint;         /* where the last `$result` was found among the sources */
    const struct entry *repeated; /* whose statement was prepared last */
    uint64_t repeated_number;     /* among the connection's unnamed statements */
    int64_t table_locks;          /* that were held as a `read_only` job ended */
    PGresult *description;        /* of the statement that inspect_prepare sent */
};

/* steps.c */
void steps_begin(struct run *run);
/* Sends the next window of steps, and ends the flight. */
void steps_send(struct run *run);

/* params.c */
/* A step's parameters, in `arena`. Returns NULL, or what is wrong with a `$result`, which may be
 * only that an earlier step has not been answered yet. */
const char *params_resolve(struct run *run, uint32_t step, struct arena *arena,
                           struct pg_values *values);
/* Adds the job's correlation id, which is valid until the next session_correlation_id. */
void params_add_identity(struct run *run, uint32_t step, struct arena *arena,
                         struct pg_values *values);
/* The step is being sent: later ones may read its result. */
void params_note_step(struct run *run, const struct entry *entry, uint32_t step);

/* repeat.c */
/* Whether the unnamed statement is the entry's, which takes the correlation id as a parameter. */
bool repeat_is_prepared(const struct run *run, const struct entry *entry);
/* Prepares it so if that is safe, and returns whether it did. */
bool repeat_prepare(struct run *run, const struct entry *entry, uint32_t step, int param_count);
/* Has the run start over unprepared, if a fresh parse might not have met the error. */
void repeat_note_error(struct run *run, uint32_t step, const PGresult *error);

/* read_only.c: these do nothing for an entry that may write. */
void read_only_enter(struct run *run, const struct entry *entry, uint32_t step);
/* `last_step` is the entry's, or NO_STEP if no job follows it. */
void read_only_leave(struct run *run, const struct entry *entry, uint32_t last_step);

/* non_transactional.c */
void non_transactional_begin(struct run *run);
void non_transactional_pass_gate(struct run *run);

/* inspect.c */
void inspect_begin(struct run *run);
/* Prepares the step's statement without running it. `described` gets the description. */
void inspect_prepare(struct run *run, uint32_t step, pg_answer *described);
/* A `described` that keeps it in the run's cursor. */
void inspect_keep_description(void *context, uint32_t step, PGresult *result);
/* The oids in that description, as an array for the caller to free. */
struct buffer inspect_parameter_types(const struct run *run);
/* Fails the run unless the description has as many parameters as the first step. */
bool inspect_check_parameters(struct run *run, const PGresult *description);
/* Nothing was found wrong: rolls back, and reports success. */
void inspect_conclude(struct run *run);

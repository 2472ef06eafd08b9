/* What a job finds in its session, and what it may not leave there for the next. */
#pragma once

#include "exec/session_use.h"
#include "exec/steps.h"

struct slot;

/* Where the values are kept that an entry's settings replace. */
enum saving {
    SAVED_NOWHERE,
    SAVED_IN_SESSION,
    SAVED_HERE, /* so the next entry has to wait for a flight of its own */
};

struct job_settings {
    enum saving saving;
    char **replaced; /* for SAVED_HERE, in the order of the entry's settings */
    size_t replaced_count, replaced_capacity;
    bool shared;          /* a job has run whose settings later jobs are to find */
    bool before_snapshot; /* none of our statements may take one: a LOCK TABLE may be coming */
};

/* session.c */
/* Sends BEGIN and what is left of the reset after the slot's last job. */
void session_begin(struct run *run);
/* Gives up the advisory locks and temporary tables of the job that has just committed. */
void session_release_locks(struct run *run);
/* The job's; valid until the next call. */
const char *session_correlation_id(struct run *run, uint32_t step);
/* Sets the job's correlation id and application_name. */
void session_send_identity(struct run *run, uint32_t step, bool local);
void session_send_setting(struct run *run, const char *name, const char *value, uint32_t step,
                          bool local);
/* `answer` reads the value with pg_sole_text. A custom setting that has none may be given ''. */
void session_read_setting(struct run *run, const char *name, pg_answer *answer, uint32_t step);
void session_send_settings(struct run *run, const struct entry *entry, uint32_t step, bool local);
void session_restore_settings(struct run *run, const struct entry *entry, uint32_t step);
void session_clear_settings(struct job_settings *settings);
/* Takes the transaction back from the job: role and settings are Settle's again. */
void session_reclaim(struct run *run);
/* The same until the transaction ends, for a job that has done nothing but set its settings. */
void session_reclaim_locally(struct run *run);
/* These go around a statement of ours ahead of the job. It is not to run as a role that a login
 * trigger has chosen, nor to count towards the job's transaction_timeout. */
void session_suspend_job(struct run *run);
void session_resume_job(struct run *run);
/* Outside a transaction: leaves nothing of any job. */
void session_discard(struct run *run);

/* set_local.c */
/* A NULL value is the default. False, with nothing sent, if SET has no way to say it. */
bool set_local_send(struct run *run, const char *name, const char *value, pg_answer *answer,
                    uint32_t step);
/* The same for session_read_setting. */
bool set_local_show(struct run *run, const char *name, pg_answer *answer, uint32_t step);

/* leftovers.c */
/* Fills in the run's session_use. */
void leftovers_scan_work(struct run *run);
/* Whether the run would notice nothing that earlier jobs have left on the slot. */
bool leftovers_allow(const struct run *run, const struct slot *slot);
/* False if the run can begin on its slot at once. Otherwise it begins later, here or elsewhere. */
bool leftovers_check_first(struct run *run);
/* The run's transaction has begun: notes what it may leave on its slot. */
void leftovers_add(struct run *run);
/* Has the run start over on a new connection, if the error may be an earlier job's doing. */
void leftovers_note_error(struct run *run, const PGresult *error);

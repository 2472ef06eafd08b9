/* Running and inspecting a step that is a script. The run owns the script's state. */
#pragma once

#include "exec/run.h"
#include "model/script.h"

struct saved_setting {
    const char *name;
    const char *value; /* NULL until the server has told it */
    bool assigned;     /* a statement of the script has named it */
};

struct script_run {
    uint32_t step;
    const struct entry *entry;
    struct script script;
    struct piece piece; /* the statement that is out */
    struct buffer text; /* as it was sent */
    bool returning;     /* its rows have replaced those of an earlier statement */
    bool counted;       /* some statement has told how many rows it changed */
    bool has_savepoint;

    /* The settings as the script found them, if later jobs share its transaction. */
    struct arena arena;
    struct saved_setting *saved;
    size_t saved_count, saved_capacity;
    bool may_have_set;
    bool may_have_set_any; /* even one that no statement has named */

    /* In a dry run: the statements that are out. */
    struct sent_statement *sent;
    size_t sent_count, sent_capacity;
    const char *refused; /* names those so far that cannot run in a transaction; in `arena` */
    size_t refused_count;
};

/* script.c */
/* The step is a script. Its statements follow once this flight is answered. */
void script_begin(struct run *run, uint32_t step);
/* Sends a flight that leads back to steps_send, or returns false: the script has ended. */
bool script_send(struct run *run);
void script_clear(struct run *run);
struct script_run *script_run_new(struct run *run, uint32_t step);
/* Whether a backslash escapes in the session's strings, as of the last flight. */
bool script_session_escapes(const struct run *run);

/* script_settings.c: around the script, and around each of its statements. */
void script_settings_save(struct run *run);
void script_settings_before(struct run *run);
void script_settings_after(struct run *run);
void script_settings_end(struct run *run);

/* inspect_script.c */
/* Ends the flight. */
void inspect_script(struct run *run);
/* Fails the run if its one statement is to have a transaction, and cannot run in one. */
void inspect_check_transaction(struct run *run);

/* locate.c */
/* run_check for a step's own `sql`, whose error names the file that it comes from. */
bool run_check_statement(struct run *run, uint32_t step, const PGresult *result);
/* Such as "a.sql:7" or "line 7", for the caller to free. */
char *locate_line(const struct entry *entry, size_t line);
/* run_check, with the place in the message. The server's positions count from `sent`. */
bool locate_check(struct run *run, uint32_t step, const PGresult *result, const struct piece *piece,
                  const char *sent);
/* The run has just failed by its timeout: names the statement of a script that was running. */
void locate_timeout(struct run *run);
/* Where the server says that the error is, in the text that it was sent; or NULL. */
const char *locate_position(const PGresult *error, const char *sent);
/* The same as locate_check, for a caller that knows the place. */
void locate_failure(struct run *run, uint32_t step, const PGresult *error,
                    const struct piece *piece, const char *place);

/* A script as one job's transaction: which of its pieces go to the server, and which it may not
 * hold. The check before a script is accepted and its run both read it through here. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "model/spec.h"
#include "model/split.h"

enum {
    SCRIPT_SAVEPOINTS_MAX = 10000, /* at one time */
    SCRIPT_PROBLEMS_MAX = 1000,    /* a check ends at so many */
};

/* A script only ever moves down this list. */
enum script_phase {
    SCRIPT_OPENING, /* it has only changed settings, and may still ask for a kind of transaction */
    SCRIPT_WORKING, /* it has done more than that */
    SCRIPT_COMMITTED, /* its COMMIT has been read; only SETs follow, which are passed over */
};

/* Begins zeroed but for the splitter. */
struct script {
    struct splitter splitter;
    enum script_phase phase;
    size_t begin_line; /* of the BEGIN that awaits its COMMIT, or 0 */
    enum isolation isolation;
    bool read_only;
    bool has_work;           /* a statement that does more than change a setting */
    bool in_down_half;       /* a migration's way back has begun, after statements of its way up */
    bool other_encoding;     /* it has set a client_encoding that is not UTF-8 */
    bool in_large_objects;   /* its open BEGIN is the one that pg_dump puts around their data */
    bool refused_own_schema; /* it changes the schema settle, which is reported only once */
    /* The caller adds to this. ROLLBACK TO puts it back to what it was at the savepoint. */
    int64_t rows_changed;
    struct savepoint *savepoints;
    size_t savepoint_count, savepoint_capacity;
};

enum script_finding {
    SCRIPT_END,
    SCRIPT_STATEMENT,
    SCRIPT_PROBLEM, /* on the piece's `line`; reading may go on */
    SCRIPT_PAUSE,   /* only if the splitter has a `slice` */
};

enum script_finding script_next(struct script *script, struct piece *piece, struct error *problem);
void script_free(struct script *script);

/* For a caller that reads the splitter's pieces itself: checks only the rules that also hold
 * outside a transaction. A problem is on the piece's `line`. */
bool script_check_piece(struct script *script, struct piece *piece, struct error *problem);

/* A reader for the entry's script, or for its one statement. */
struct script script_of(const struct entry *entry);
/* Gives the entry the isolation level and READ ONLY of its script's BEGIN, unless it has its own.
 */
void script_apply_begin(struct entry *entry);
/* False if the script's BEGIN asks for another isolation level than the entry has. */
bool script_gets_its_isolation(const struct entry *entry);
/* The message has the first problem, and the lines of the others. */
bool script_check(const struct entry *entry, struct error *error);

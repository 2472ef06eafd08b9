/* What the home holds of a group apart from its document and its jobs. A group row owns its
 * strings. */
#pragma once

#include "base/arena.h"
#include "model/group_state.h"
#include "pg/pool.h"
#include "store/group_row.sql.h"
#include "store/sequences.h"

struct target_names {
    const char **names;
    size_t count;
};

struct group_row {
    struct id id;
    char *key;
    char *correlation_id;
    char *user;
    char *mode;
    char *queue;
    char *tenant;   /* or NULL */
    char *sequence; /* or NULL */
    int32_t priority;
    uint8_t fingerprint[SPEC_FINGERPRINT_SIZE];
    int64_t accepted_at_us;
    int64_t run_at_us;
    int64_t owner;         /* a node, or 0 */
    char *past_owners;     /* as PostgreSQL writes an array, or NULL */
    char *unserved_target; /* one that keeps every daemon from taking the group, or NULL */
    char *live;            /* see runner/live.h; or NULL */
    bool new_controls;     /* the owner has yet to read them */
    bool paused_by_crashes;
    struct group_state state;
    struct counts counts;
    struct controls controls;
    char *amendment; /* see protocol/amendment.h; or NULL */
    uint32_t revision;
    int64_t earlier_ms; /* the time that it has taken before `controls.start_at_us` */
    char *grows_by;     /* as entry_expansion_name, from its owner's first write on; or NULL */
    struct sequence_head head; /* of its sequence, while it is behind */
    char *awaited_key;         /* a group of its `after` that it still waits for, or NULL */
    char *follow_ups;          /* a JSON array of the keys that its settlement began, or NULL */
    char *erased; /* expired or forgotten, if the report is gone and this is the key's record */
    struct target_names targets; /* only of such a record, or of a group that waits in the home */
    struct arena arena;          /* of `targets` */
};

/* As much of a group row as tells whether a wait is over. */
struct group_status {
    bool found;
    uint32_t round;
    bool decided;
    bool stopped;
    bool settled;
    bool new_controls;
};

/* Only the first also finds the record of a group whose report is gone. */
void store_group_row_by_key(struct pg_request *request, const char *key);
void store_group_row_by_id(struct pg_request *request, struct id id);
/* Reads the result of either. False, with `group` zeroed, if there is no such group. */
bool group_row_find(const struct pg_reply *reply, struct group_row *group);
/* The same for one row of any query that selects group rows. */
bool group_row_read(const PGresult *result, int index, struct group_row *group);
struct group_status group_status_read(const PGresult *result, int index);
/* For a column that holds a JSON array of names, or NULL. */
struct target_names target_names_read(struct pg_row *row, const char *column, struct arena *arena);

/* Moves the controls of `from`, and all that an amendment changes, to `group`. */
void group_row_take_controls(struct group_row *group, struct group_row *from);
void group_row_clear(struct group_row *group);

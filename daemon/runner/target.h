/* A database that jobs run on. A target lasts as long as the runner, even once it is no longer
 * configured; its executor lasts as long as the node. */
#pragma once

#include "exec/exec.h"
#include "runner/hold.h"
#include "runner/runner.h"

/* How a target's name is tied to a database; see runner/routes.h. */
struct route {
    char *identity;     /* what the home says that the name stands for, or NULL */
    bool confirmed;     /* false: the home is a copy, and no operator has moved the target since */
    char *found;        /* the identity of the database, once its journal is migrated; or NULL */
    char *found_at;     /* the address at which that was found, which a reload may have left */
    char *difference;   /* why that is the wrong one, once it has been looked into; or NULL */
    int64_t look_at_us; /* monotonic: when it is looked into again */
    bool offered;       /* the home was last told that the node has the target */
    bool of_peer;       /* another node has a target of this name */
    bool wanted;
    bool granted;
};

struct target {
    struct runner *runner;
    char *name;
    uint32_t number;
    uint32_t connections;
    bool configured;
    bool remote;              /* not the home */
    struct pg_server *server; /* these two are NULL if it has never been configured */
    struct pg_pool *admin;    /* for Settle's own statements; the journal may not exist yet */
    struct pg_pool *reads;    /* the same for clients' calls; NULL unless it is remote */
    char *database;           /* its connection string, as last configured */
    bool reconnecting;        /* its connections are replaced once its running jobs have ended */
    bool subscribers_ready;
    struct route route;
    bool migrating;
    bool asking_for_locks;
    int64_t backoff_ms;
    int64_t retry_at_us;     /* monotonic: until then `last_error` stands */
    struct error last_error; /* of Settle's own statements; the message is empty if there is none */
    struct executor *executor;
    struct work_item *ready; /* works that go before any that the core has */
    uint32_t work_items;     /* attempts and probes; those in doubt count */
    uint32_t unstarted;      /* attempts that the core has handed out and no connection has yet */
    uint32_t dry_runs;       /* that have been offered */
    struct work_item *dry_runs_in_line;
    struct holds holds;
};

/* NULL if the name has never come up. */
struct target *target_find(const struct runner *runner, const char *name);
uint32_t target_count(const struct runner *runner);
/* NULL past the last one. */
struct target *target_at(const struct runner *runner, uint32_t number);
/* Makes one that is not configured if need be. */
struct target *target_named(struct runner *runner, const char *name);
/* Why nothing can run there, or NULL. */
const char *target_last_error(const struct target *target);
/* The same, or why the daemon has no node if the target is the home. */
const char *target_shown_error(const struct target *target);
/* Zeroed while there is no executor. */
struct executor_status target_status(const struct target *target);
/* Where clients' calls send their statements. */
struct pg_pool *target_reads(const struct target *target);
/* Its journal has been migrated, and has this identity. */
void target_note_found(struct target *target, const char *identity);
/* Whether more than a dry run waits for it. The home must have a node. */
bool target_is_needed(const struct target *target);
/* Has the journal migrated and the route granted if they are not, and the executor look for work.
 */
void target_wake(struct target *target);
/* A request that brings its journal up to date; migrations_check reads the reply. */
struct pg_request *target_migration(const struct target *target);
/* Notes why one of Settle's own statements failed there, and returns how long to wait. */
int64_t target_fail(struct target *target, const struct error *error);

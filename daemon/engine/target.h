/* The databases that jobs run on. A target lasts as long as the engine, even once it is no longer
 * configured; its executor lasts as long as the node. */
#pragma once

#include "engine/state.h"
#include "exec/exec.h"

/* How a target's name is tied to a database; see engine/routes.h. */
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
    struct engine *engine;
    char *name;
    uint32_t number;
    uint32_t connections;
    bool configured;
    bool remote;              /* not the home */
    struct pg_server *server; /* these two are NULL if it has never been configured */
    struct pg_pool *admin;    /* for Settle's own statements; the journal may not exist yet */
    char *database;           /* its connection string, as last configured */
    bool reconnecting;        /* its connections are replaced once its running jobs have ended */
    bool subscribers_ready;
    struct route route;
    bool migrating;
    int64_t backoff_ms;
    int64_t retry_at_us;  /* monotonic: until then `trouble` stands */
    struct error trouble; /* of Settle's own statements; the message is empty if there is none */
    struct executor *executor;
    struct job_work *ready; /* works that go before any that the core has */
    uint32_t attempts;      /* and probes; those in doubt count */
    uint32_t unstarted;     /* attempts that the core has handed out and no connection has yet */
};

/* NULL if the name has never come up. */
struct target *target_find(const struct engine *engine, const char *name);
/* Makes one that is not configured if need be. */
struct target *target_named(struct engine *engine, const char *name);
/* Why nothing can run there, or NULL. */
const char *target_trouble(const struct target *target);
uint32_t target_connections(const struct target *target);
/* Whether more than a dry run waits for it. The engine must have a node. */
bool target_is_needed(const struct target *target);
/* Has the journal migrated and the route granted if they are not, and the executor look for work.
 */
void target_wake(struct target *target);
/* A request that brings its journal up to date; migrations_check reads the reply. */
struct pg_request *target_migration(const struct target *target);
/* Has all its connections made anew. */
void target_reconnect(struct target *target);
/* Notes why one of Settle's own statements failed there, and returns how long to wait. */
int64_t target_fail(struct target *target, const struct error *error);

void targets_tick(struct engine *engine);
void targets_configure(struct engine *engine);
/* The home has been identified. */
void targets_find_home(struct engine *engine);
/* These two create and free the executors. */
void targets_join(struct node *node);
void targets_leave(struct engine *engine);
/* Fails what is left in the admin pools. */
void targets_close(struct engine *engine);
void targets_free(struct engine *engine);

/* Gets the work's one detail to keep, or NULL if it did not run because the target is out of reach
 * or the node is lost. */
typedef void probe_done(void *context, struct detail *detail, const char *trouble);
/* Runs a WORK_QUERY or WORK_EXPLAIN. The engine must have a node. Copies `work`; what that points
 * to must last until `done`, which is called once and never from inside this call. */
void probe_run(struct target *target, const struct work *work, probe_done *done, void *context);

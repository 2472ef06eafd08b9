/* A database or a schema that `settle migrate` brings up to its folder, and all of them together.
 * The texts are in the command's arena. */
#pragma once

#include "cli/base/cli.h"
#include "cli/migrate/created_tables.h"

enum tenant_state {
    TENANT_CURRENT,
    TENANT_BEHIND,
    TENANT_DRIFTED, /* its history and the folder disagree, so nothing may run anywhere */
    TENANT_CUT_OFF, /* a statement without a transaction may or may not have taken effect */
    TENANT_OUT_OF_REACH,
    TENANT_RUNNING, /* its group is submitted, and has not been seen to settle */
    TENANT_FAILED,
};

/* What a job of a tenant's group is for. */
struct job_purpose {
    const struct migration_file *file; /* NULL if it only records */
    bool is_last;
};

struct tenant {
    const char *target;
    const char *schema; /* NULL for the whole database */
    const char *label;
    struct json json; /* as `migrations` gave it */
    enum tenant_state state;
    const char *problem; /* or NULL */
    const char *version; /* the newest that is applied, or NULL */

    /* By the folder's files: which are applied, or are about to be taken as applied. */
    bool *has;
    size_t pending_count;
    const char *adopted; /* the files to take as applied, as settle.adopt_files has them; or NULL */
    const char *adopted_from;
    const char *restated;   /* the same for those that get a new checksum */
    const char *resolution; /* of the statement that was cut off: "applied", "none" or NULL */
    const char *index_note; /* what became of that statement's index, or NULL */
    const char *advice;     /* commands that go on, a line each; or NULL */

    const char *key; /* of its group, once that is submitted */
    struct job_purpose *jobs;
    size_t job_count, job_capacity;
    bool *applied_now; /* by the folder's files: which this command has applied */
    size_t applied_count;
    bool has_effect; /* this command has changed something there, or may have */
    int64_t duration_ms;
};

struct fleet {
    struct cli *cli;
    struct folder folder;
    struct created_tables tables;
    const char *baseline; /* a version, "" for none at all, or NULL without the flag */
    struct tenant *tenants;
    size_t count, capacity;
    const char *id;      /* the correlation id of all its groups */
    const char *stopped; /* why some tenants were not begun, or NULL */
};

/* fleet.c */
/* Asks the daemon for the tenants and their histories, and plans each. Sets the cli's error. */
bool fleet_survey(struct fleet *fleet);
/* Asks again for the tenants that have failed, of which some may be cut off. */
void fleet_look_at_failures(struct fleet *fleet);
/* Reads each file that is to run somewhere, and prints its problems. */
bool fleet_check_files(struct fleet *fleet);
size_t fleet_count(const struct fleet *fleet, enum tenant_state state);

/* plan.c */
/* `applied` is the tenant's list of files in the answer to `migrations`. */
void plan_tenant(struct fleet *fleet, struct tenant *tenant, struct json applied);
/* Only the first problem is kept. */
void plan_refuse(struct fleet *fleet, struct tenant *tenant, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void plan_note_version(struct tenant *tenant, const char *version);
bool plan_is_ahead(const struct fleet *fleet, const struct tenant *tenant);
/* Adds the file to the array begun in `out`. `file` may be NULL. */
void plan_put_file(struct buffer *out, const char *version, const struct migration_file *file);
/* The file's item of `unfinished`; absent if it has none. */
struct json plan_unfinished(const struct tenant *tenant, const struct migration_file *file);

/* adoption.c */
/* Takes files as applied by --baseline, or by another tool's table. */
void adoption_plan(struct fleet *fleet, struct tenant *tenant);

/* cut_off.c */
/* Finds what became of a statement that was begun outside a transaction, or what to tell the user.
 */
void cut_off_plan(struct fleet *fleet, struct tenant *tenant, bool may_resolve);
/* Tells the group that was cut off what --resolve says. */
void cut_off_tell_group(struct fleet *fleet, const struct tenant *tenant);

/* tenant_group.c */
/* Adds the member `group`, and sets the tenant's key and jobs. */
bool tenant_put_group(struct fleet *fleet, struct tenant *tenant, struct buffer *out);
/* Has the target note that the tenant's history no longer holds, if so. A dump would hide that. */
void tenant_note_loss(struct fleet *fleet, const struct tenant *tenant);
/* How the keys of a private daemon's groups begin, or of any other's. */
const char *tenant_key_prefix(const struct cli *cli);

/* rollout.c */
/* Aborts what killed commands with a private daemon have left, which nobody else would settle. */
bool rollout_clear_leftovers(struct cli *cli);
void rollout_run(struct fleet *fleet);

/* fleet_view.c */
void fleet_print_status(struct fleet *fleet);
void fleet_print_plan(struct fleet *fleet);
void fleet_print_drift(struct fleet *fleet);
void fleet_print_outcome(struct fleet *fleet);
void fleet_print_json(struct fleet *fleet);

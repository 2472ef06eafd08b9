/* Brings a database's schema up to this program's. A target has the series `journal`; the home has
 * `home` on top of it. */
#pragma once

#include "pg/pool.h"

/* A private daemon may not use the database; or it has no schema, and is to keep that. The messages
 * of these two stand by themselves. */
#define SQLSTATE_NOT_SHARED "SE001"
#define SQLSTATE_NO_SCHEMA "SE002"

struct migration_options {
    bool home;
    bool subscribers_ready; /* a publication may take in Settle's tables */
    bool is_new_target;     /* no name stood for this database or its original so far */
    bool is_private;        /* nothing that a service has used is upgraded, or made a home */
    bool keeps_schema;      /* it fails unless there is nothing to do */
};

struct migrated {
    uint32_t version;     /* the number of migrations */
    const char *identity; /* see store/routes.h; borrowed from the reply */
};

/* Fills an empty request. Daemons that migrate together take turns. */
void store_migrate(struct pg_request *request, const struct migration_options *options);
/* False if the request has failed, or the schema is newer than this program. */
bool migrations_check(const struct pg_reply *reply, bool home, struct migrated *migrated,
                      struct error *error);

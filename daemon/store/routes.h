/* Which database and role each target's name stands for, and which targets a node has. An identity
 * is the text that settle.identify gives. Rows borrow their strings from the result. */
#pragma once

#include "pg/pool.h"
#include "store/routes.sql.h"

/* For pg_server_require. It takes an identity, or the part of one that copies share. */
#define IDENTITY_TEST "settle.has_identity"

/* The length of the part of an identity that copies of the database share. */
size_t identity_mark_length(const char *identity);

/* Arrays of text, which store_declare_targets frees. The last three have an item for each target
 * that the node wants to use. */
struct declaration {
    struct buffer offered;
    struct buffer names, identities, addresses;
};

/* Adds declare_targets and target_routes. */
void store_declare_targets(struct pg_request *request, int64_t node,
                           struct declaration *declaration);

struct route_row {
    const char *name;
    const char *identity; /* NULL if the name is not bound yet */
    bool confirmed;
    bool granted; /* the node may run jobs there */
    bool of_peer; /* another node has a target of this name */
};

struct route_row route_row_read(const PGresult *result, int index);

enum move_manner {
    MOVE_FOLLOW, /* nobody has asked for it, so only a failover justifies it */
    MOVE_ASKED,
    MOVE_FORCED,
};

enum move_outcome {
    MOVE_SAME,
    MOVE_MOVED,
    MOVE_DIFFERS,
    MOVE_IN_USE,
    MOVE_UNFINISHED,
    MOVE_STALE,
};

struct move_row {
    enum move_outcome outcome;
    const char *reason; /* NULL for the first two outcomes */
};

/* The database that a target is to be moved to: see describe_destination. */
struct destination {
    char *identity; /* NULL if it has no journal */
    struct id newest_group;
    const char *address;
};

void store_move_target(struct pg_request *request, const char *name,
                       const struct destination *destination, enum move_manner manner);
struct move_row move_row_read(const struct pg_reply *reply);

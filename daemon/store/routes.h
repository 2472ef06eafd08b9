/* Which database and role each target's name stands for, and which targets a node has. An identity
 * is the text that settle.identify gives. Rows borrow their strings from the result. */
#pragma once

#include "store/row.h"

/* For pg_server_require. It takes an identity, or the part of one that copies share. */
#define IDENTITY_TEST "settle.has_identity"

/* For any database that has a journal. One text: its identity, with the connection's role. */
void store_identify(struct pg_request *request);
/* The length of the part of an identity that copies of the database share. */
size_t identity_mark_length(const char *identity);

/* One id: the installation's. `followed`: the daemon has used this home or its original before. */
void store_open_home(struct pg_request *request, bool followed);

/* Lists, which store_declare_targets frees. The last three have an item for each target that the
 * node wants to use. */
struct declaration {
    struct buffer offered;
    struct buffer names, identities, addresses;
};

/* The results of store_declare_targets. */
enum declare_result {
    DECLARE_STANDS, /* one boolean: false if the home has been restored under the node */
    DECLARE_ROUTES,
};

void store_declare_targets(struct pg_request *request, int64_t me, struct declaration *declaration);

struct route_row {
    const char *name;
    const char *identity; /* NULL if the name is not bound yet */
    bool confirmed;
    bool granted; /* the node may run jobs there */
    bool of_peer; /* another node has a target of this name */
};

struct route_row route_row_read(const PGresult *result, int index);

enum move_manner {
    MOVE_FOLLOW, /* the daemon's own idea, which only a failover justifies */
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

/* What a database says of itself. */
struct destination {
    char *identity; /* NULL if it has no journal */
    struct id newest_group;
    const char *address;
};

/* For any database that has a journal. One row: the first two members above. */
void store_describe_destination(struct pg_request *request);
void store_move_target(struct pg_request *request, const char *name,
                       const struct destination *destination, enum move_manner manner);
struct move_row move_row_read(const PGresult *result);

/* A row with the name of a target that has left the group's journal behind, if there is one. */
void store_replaced_target(struct pg_request *request, const char *key);

/* For any target. One id: the journal's rows of groups up to that came with a copy. */
void store_inherited_to(struct pg_request *request);

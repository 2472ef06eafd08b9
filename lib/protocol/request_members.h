/* Every member that a method's parameters can have: which methods take it and how it is read.
 * Private to request_json.c. */
#pragma once

#include "protocol/field.h"
#include "protocol/request_json.h"

#define METHOD_BIT(name) (UINT32_C(1) << METHOD_##name)

/* The member that is being read, and where it goes. */
struct member_reading {
    struct field field;
    struct request *request;
    uint32_t *events;
    struct error *error;
    const struct request_member *row;
};

struct request_member {
    const char *name;
    uint32_t methods;
    uint32_t required_by;
    bool (*read)(const struct member_reading *member);
    size_t offset;        /* in the request, for a reader that many members share */
    uint32_t least, most; /* of a number, or of a text's bytes */
    bool reads_null;      /* otherwise null is the same as leaving the member out */
    bool needs_report;    /* refused where the answer is about a signal or a queue */
};

/* Ends with a member that has no name. */
extern const struct request_member request_members[];

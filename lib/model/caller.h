/* Who makes a request, as the access rules know callers. It borrows all that it points to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of Unix users or groups. */
struct number_list {
    uint32_t *numbers;
    size_t count;
};

/* What the name of such a caller begins with. */
#define CALLER_ROLE "role:"
#define CALLER_TOKEN "token:"

/* A database role, a token, or else a Unix user. */
struct caller {
    const char *name; /* its groups are stored under it, unless a rule gives it an owner */
    const char *role;
    const char *token;
    bool is_stored; /* it is whoever a stored name stands for, which may also be an owner */
    uint32_t user;
    struct number_list groups;
};

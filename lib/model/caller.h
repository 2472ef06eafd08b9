/* Who makes a request, as the access rules know callers. It borrows all that it points to. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of Unix users or groups. */
struct number_list {
    uint32_t *numbers;
    size_t count;
};

/* A database role, or else a Unix user. */
struct caller {
    const char *name; /* as request.user */
    const char *role;
    uint32_t user;
    struct number_list groups;
};

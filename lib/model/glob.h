/* Targets and queues can be named by patterns, which fnmatch reads. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool is_glob(const char *name)
{
    return strpbrk(name, "*?[") != NULL;
}

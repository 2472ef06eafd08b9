/* The configuration file as libconfuse reads it. Every value is kept as a struct written_value, so
 * that whoever finds it wrong can name its line. */
#pragma once

#include <confuse.h>

#include "base/error.h"

struct written_value {
    int line;
    char text[];
};

/* A NULL path stands for an empty file. Returns a tree for cfg_free, or NULL. */
cfg_t *syntax_read(const char *path, struct error *error);

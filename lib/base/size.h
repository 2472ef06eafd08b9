/* Sizes as PostgreSQL writes them, in which a kB has 1,024 bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A whole number from 1 to 999,999 and then kB, MB or GB in any case, with or without "/s". */
bool size_parse(const char *text, int64_t *bytes);

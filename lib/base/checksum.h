/* SHA-256 in hexadecimal, as sha256sum prints it. */
#pragma once

#include "base/arena.h"

char *checksum_of(struct arena *arena, const char *text, size_t length);

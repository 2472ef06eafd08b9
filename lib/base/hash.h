/* uthash with a keyed hash, so that clients cannot choose keys that collide. Include this header
 * in place of <uthash.h>. */
#pragma once

#include <stddef.h>

unsigned hash_bytes(const void *bytes, size_t length);

#define HASH_FUNCTION(key, length, result) ((result) = hash_bytes(key, length))
#include <uthash.h>

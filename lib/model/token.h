/* The secret by which an HTTP client is known. A configuration holds only its hash. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define TOKEN_NAME_RULE "a name has 1 to 63 letters, digits, dots, dashes and underscores"

struct known_token {
    const char *name;
    const char *hash; /* "sha256:" and 64 hex digits */
};

bool token_name_is_valid(const char *name);
bool token_hash_is_valid(const char *hash);
/* 256 random bits, so a quick hash without a salt is enough. */
const char *token_new_secret(struct arena *arena);

enum {
    TOKEN_HASH_SIZE = sizeof "sha256:" + 64
};

void token_hash(const char *secret, char hash[TOKEN_HASH_SIZE]);

/* The token and the certificates for a URL, as users save them. What is read belongs to the arena.
 * No error quotes any of it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define TOKEN_ON_COMMAND_LINE                                                                      \
    "a token is never given on the command line, which other users can read. Put it in a file "    \
    "for --token-file, or in SETTLE_TOKEN"

bool remote_token_from_text(struct arena *arena, const char *text, const char **token,
                            struct error *error);
bool remote_token_from_file(struct arena *arena, const char *path, const char **token,
                            struct error *error);
bool remote_certificates_from_file(struct arena *arena, const char *path, const char **pem,
                                   struct error *error);

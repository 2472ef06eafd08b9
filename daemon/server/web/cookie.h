/* The cookie that a token buys for a browser. It is the token and an end, sealed under a key that
 * follows from the token's hash. So any daemon that knows the token takes it, also after a restart;
 * it shows nothing of the token; and neither its holder nor a reader of the configuration can make
 * another. */
#pragma once

#include "server/common/policy.h"

#define COOKIE_DELETED "settle=; Max-Age=0; HttpOnly; SameSite=Strict"

/* The value of a Set-Cookie header, which the caller frees. */
char *cookie_new(const struct known_token *token, const char *secret, bool secure);
/* The token of a valid cookie in a Cookie header, or NULL. */
const struct known_token *cookie_token(const struct policy *policy, const char *header);

/* What the configuration says about requests: the names they may use and who may do what.
 * A policy owns all that it points to and does not change once it is in use, so any thread may
 * read it. Only the loop's thread holds and releases it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/request.h"
#include "model/token.h"
#include "server/common/rule.h"

struct policy {
    struct arena arena;
    size_t holders;
    struct catalog catalog;
    const struct rule *rules;
    size_t rule_count;
    const struct known_token *tokens;
    size_t token_count;
};

/* Whose groups a caller may look at. */
struct sight {
    bool all;
    const char *owner; /* NULL: not even its own */
};

/* Empty, and held once. */
struct policy *policy_new(void);
struct policy *policy_hold(struct policy *policy);
void policy_release(struct policy *policy);

/* NULL if no token has this hash. */
const struct known_token *policy_token(const struct policy *policy, const char *hash);
/* The name that the caller's groups are stored under. NULL if the rules leave that in doubt. */
const char *policy_owner(const struct policy *policy, const struct caller *caller,
                         struct error *error);
struct sight policy_sight(const struct policy *policy, const struct caller *caller);
/* Sets `user` and `admin`, binds the spec if there is one, and refuses what no rule grants. */
bool policy_admit(const struct policy *policy, const struct caller *caller, struct request *request,
                  struct error *error);
bool policy_admit_scrape(const struct policy *policy, const struct caller *caller,
                         struct error *error);

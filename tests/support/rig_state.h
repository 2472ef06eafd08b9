/* What the rig's files share. */
#pragma once

#include "base/buffer.h"
#include "support/rig.h"

enum {
    RIG_TARGETS = 2,
    RIG_GROUPS_MAX = 8,
    RIG_ATTEMPTS_MAX = 64,
    RIG_COMMITS_KEPT = 16,
};

struct rig_group {
    struct spec *spec;
    struct group *group;
    struct controls controls;
    bool wants_record;
    size_t facts_stored;
    uint32_t commits[RIG_COMMITS_KEPT]; /* the first jobs that committed, in that order */
    size_t commit_count;
};

struct rig_attempt {
    const struct attempt *attempt; /* NULL if the slot is free */
    char name[32];
    uint32_t target;
    bool connected;
    bool at_gate;
    bool may_commit;
    bool must_stop;
};

struct rig {
    struct core *core;
    int64_t now_us;
    bool home_is_down;
    struct admitted *admitted; /* for the next group */
    uint32_t connections;
    uint32_t busy[RIG_TARGETS];
    /* From ACTION_RUN or a freed connection until the core has nothing more to start. */
    bool woken[RIG_TARGETS];
    struct rig_group groups[RIG_GROUPS_MAX];
    size_t group_count;
    struct rig_attempt attempts[RIG_ATTEMPTS_MAX];
    struct buffer requests, events, answer;
};

extern struct rig rig;

/* Carries out the core's actions. */
void rig_act(void);
struct rig_group *rig_find_group(const char *key);
/* Empties and returns the buffer behind the strings that tests are given. */
struct buffer *rig_answer(void);
void rig_name_jobs(struct buffer *name, const struct rig_group *group, uint32_t first,
                   uint32_t last, bool undo);

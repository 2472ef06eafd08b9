#include "calls/schedule/owner.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_SIZE = 16 * 1024,
    USUAL_GROUPS = 32,
};

bool owner_look_up(const char *name, struct arena *arena, struct caller *caller)
{
    struct passwd entry, *found = NULL;
    char strings[ENTRY_SIZE];
    bool is_number = name[strspn(name, "0123456789")] == '\0';
    *caller =
        (struct caller){name, .user = is_number ? (uint32_t)strtoul(name, NULL, 10) : UINT32_MAX};
    caller->is_stored = true;
    if (strncmp(name, CALLER_TOKEN, strlen(CALLER_TOKEN)) == 0) {
        caller->token = name + strlen(CALLER_TOKEN);
        return true;
    }
    int failure = getpwnam_r(name, &entry, strings, sizeof strings, &found);
    if (!found) {
        return failure == 0 || failure == ENOENT || failure == ESRCH;
    }
    int count = USUAL_GROUPS;
    do {
        caller->groups.numbers = arena_array(arena, (size_t)count, sizeof(gid_t));
    } while (getgrouplist(name, found->pw_gid, caller->groups.numbers, &count) < 0);
    caller->user = found->pw_uid;
    caller->groups.count = (size_t)count;
    return true;
}

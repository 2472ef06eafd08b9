#include "server/socket/users.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "loop/worker.h"

#define REMEMBER_US (60 * US_PER_SECOND)

enum {
    ENTRY_SIZE = 16 * 1024,
    USUAL_GROUPS = 32
};

struct user {
    struct users *users;
    uint32_t number;
    bool looking; /* meanwhile only the thread may touch `name` and `failure` */
    char *name;
    int failure;
    int64_t found_at_us;
    struct user *next;
};

struct users {
    struct worker *worker;
    struct user *known;
    users_found *found;
    void *context;
};

struct users *users_new(struct event_base *base, users_found *found, void *context)
{
    struct users *users = memory_zeroed(1, sizeof *users);
    *users = (struct users){.worker = worker_new(base), .found = found, .context = context};
    return users;
}

static void forget(struct user **link)
{
    struct user *user = *link;

    *link = user->next;
    free(user->name);
    free(user);
}

void users_free(struct users *users)
{
    worker_free(users->worker);
    while (users->known != NULL) {
        forget(&users->known);
    }
    free(users);
}

/* The number stands in only for a user who has no name, not when the look-up fails: groups of jobs
 * belong to names, so the user would lose sight of its own. */
static void look_up(void *context)
{
    struct user *user = context;
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[ENTRY_SIZE];

    user->failure = getpwuid_r(user->number, &entry, strings, sizeof strings, &found);
    if (found != NULL) {
        user->name = memory_string(found->pw_name);
    } else if (user->failure == 0 || user->failure == ENOENT || user->failure == ESRCH) {
        user->name = memory_format("%" PRIu32, user->number);
    }
}

static void looked_up(void *context)
{
    struct user *user = context;
    struct users *users = user->users;

    user->looking = false;
    user->found_at_us = timestamp_monotonic_us();
    users->found(users->context, user->number, user->name);
    if (user->name == NULL) {
        log_message(LOG_LEVEL_WARNING, "user_unknown", "cannot look up user %" PRIu32 ": %s",
                    user->number, strerror(user->failure));
    }
}

const char *users_name(struct users *users, uint32_t number)
{
    int64_t now_us = timestamp_monotonic_us();

    for (struct user **link = &users->known; *link != NULL;) {
        const struct user *known = *link;
        if (!known->looking && (known->name == NULL || now_us - known->found_at_us > REMEMBER_US)) {
            forget(link);
        } else if (known->number == number) {
            return known->looking ? NULL : known->name;
        } else {
            link = &(*link)->next;
        }
    }
    struct user *user = memory_zeroed(1, sizeof *user);
    *user = (struct user){.users = users, .number = number, .looking = true};
    LL_PREPEND(users->known, user);
    worker_run(users->worker, look_up, looked_up, user);
    return NULL;
}

/* Leaves the first place for the primary group. A `size` that is too small is corrected. */
static bool read_groups(int fd, struct number_list *groups, socklen_t *size)
{
    groups->numbers = memory_resize(groups->numbers, 1 + *size / sizeof(gid_t), sizeof(gid_t));
    return getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups->numbers + 1, size) == 0;
}

bool users_identify(int fd, struct caller *caller)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
        return false;
    }
    size = USUAL_GROUPS * sizeof(gid_t);
    while (!read_groups(fd, &caller->groups, &size)) {
        if (errno != ERANGE) {
            return false;
        }
    }
    caller->user = credentials.uid;
    caller->groups.numbers[0] = credentials.gid;
    caller->groups.count = 1 + size / sizeof(gid_t);
    return true;
}

/* Preloaded into a daemon: names that end in ".silent" are never answered while the file
 * $RESOLVER_SILENCE exists, and any other is the loopback address. No name server is asked. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int resolve(const char *, const char *, const struct addrinfo *, struct addrinfo **);

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *silence = getenv("RESOLVER_SILENCE");
    if (name && silence && strstr(name, ".silent")) {
        while (access(silence, F_OK) == 0) {
            usleep(20000);
        }
        return EAI_AGAIN;
    }
    resolve *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name ? "127.0.0.1" : NULL, service, hints, found);
}

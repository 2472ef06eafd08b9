#include "server/web/origin.h"

#include <string.h>
#include <strings.h>

enum origin origin_of(const struct http_connection *connection)
{
    const char *site = http_header(connection, "Sec-Fetch-Site");
    const char *origin = http_header(connection, "Origin");
    const char *host = http_header(connection, "Host");

    /* This one is right also behind a proxy that changes Host. */
    if (site != NULL) {
        return strcmp(site, "same-origin") == 0 ? ORIGIN_OWN
               : strcmp(site, "none") == 0      ? ORIGIN_NONE
                                                : ORIGIN_OTHER;
    }
    if (origin == NULL) {
        return ORIGIN_NONE;
    }
    const char *named = strstr(origin, "://");
    return named != NULL && host != NULL && strcasecmp(named + strlen("://"), host) == 0
               ? ORIGIN_OWN
               : ORIGIN_OTHER;
}

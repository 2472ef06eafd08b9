/* Where the calls go, and the rules for sending a token there. An endpoint owns libcurl's handle,
 * which is set up with all that is the same for every call. */
#pragma once

#include <curl/curl.h>

#include "json/read.h"

struct endpoint {
    struct arena arena;
    const char *name; /* the URL as the user gave it */
    CURL *curl;
    struct curl_slist *headers;
};

/* `params` are those of BRIDGE_OPEN. Close the endpoint whatever the result. An error does not
 * quote the URL, which may hold a password. */
bool endpoint_open(struct endpoint *endpoint, struct json params, struct error *error);
void endpoint_close(struct endpoint *endpoint);

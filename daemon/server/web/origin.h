/* Whose page has made a request, by the headers that a browser adds and no page can change. */
#pragma once

#include "server/http/http.h"

enum origin {
    ORIGIN_NONE, /* no page: a program, or an address that somebody typed */
    ORIGIN_OWN,
    ORIGIN_OTHER,
};

enum origin origin_of(const struct http_connection *connection);

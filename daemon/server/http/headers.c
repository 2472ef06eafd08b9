#include <string.h>

#include "base/memory.h"
#include "server/http/state.h"

#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

enum {
    STATUS_UNAUTHORIZED = 401,
    HEADERS_MAX = 10,
};

struct header {
    const char *name, *value;
};

/* This decides only whether the body is read. The token that counts is the one that libevent
 * finds. */
char *http_find_authorization(const struct buffer *start)
{
    static const char name[] = "\nAuthorization:";
    const char *text = buffer_text(start);
    const char *found = strcasestr(text, name);
    const char *end = strstr(text, "\r\n\r\n");

    if (found == NULL || (end != NULL && found > end)) {
        return NULL;
    }
    found += strlen(name);
    found += strspn(found, " \t");
    size_t length = strcspn(found, "\r\n");
    while (length > 0 && (found[length - 1] == ' ' || found[length - 1] == '\t')) {
        length--;
    }
    return memory_bytes(found, length);
}

/* Those without a value are left out. */
static void list_headers(const struct http_answer *answer, struct header headers[HEADERS_MAX])
{
    bool is_page = answer->type != NULL && strstr(answer->type, "html") != NULL;
    struct header all[HEADERS_MAX] = {
        {"Content-Type", answer->type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        /* nginx would hold a stream's events back. */
        {"X-Accel-Buffering", answer->type && !answer->text && !answer->bytes ? "no" : NULL},
        {"WWW-Authenticate", answer->status == STATUS_UNAUTHORIZED ? "Bearer" : NULL},
        {"Content-Security-Policy", is_page ? PAGE_POLICY : NULL},
        {"Referrer-Policy", is_page ? "same-origin" : NULL},
        {"Set-Cookie", answer->cookie},
        {"Allow", answer->allow},
        {"Connection", answer->closes ? "close" : NULL},
    };
    memcpy(headers, all, sizeof all);
}

void http_add_headers(struct evhttp_request *request, const struct http_answer *answer)
{
    struct header headers[HEADERS_MAX];

    list_headers(answer, headers);
    for (size_t i = 0; i < HEADERS_MAX; i++) {
        if (headers[i].value != NULL) {
            evhttp_add_header(evhttp_request_get_output_headers(request), headers[i].name,
                              headers[i].value);
        }
    }
}

void http_write_early(struct evbuffer *out, const struct http_answer *answer)
{
    struct http_answer last = *answer;
    struct header headers[HEADERS_MAX];

    last.closes = true;
    list_headers(&last, headers);
    evbuffer_add_printf(out, "HTTP/1.1 %d Refused\r\n", answer->status);
    for (size_t i = 0; i < HEADERS_MAX; i++) {
        if (headers[i].value != NULL) {
            evbuffer_add_printf(out, "%s: %s\r\n", headers[i].name, headers[i].value);
        }
    }
    evbuffer_add_printf(out, "Content-Length: %zu\r\n\r\n%s", strlen(answer->text), answer->text);
}

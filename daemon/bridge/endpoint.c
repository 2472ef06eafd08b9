#include "bridge/endpoint.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define PATH_OF_CALLS "/rpc"

enum {
    CONNECT_WITHIN_S = 10,
    /* Below servers' usual idle limits: a call that crosses the server's close is in doubt. */
    REUSE_WITHIN_S = 3,
    PROBE_AFTER_S = 10,
};

struct address {
    const char *url; /* of the calls */
    const char *host;
    bool is_plain;
};

static void free_parts(CURLU **parts)
{
    curl_url_cleanup(*parts);
}

/* NULL if the URL has no such part. */
static const char *part_of(struct arena *arena, CURLU *parts, CURLUPart which)
{
    char *part = NULL;
    curl_url_get(parts, which, &part, 0);
    const char *copy = arena_string(arena, part);
    curl_free(part);
    return copy;
}

static const char *url_of_calls(struct arena *arena, const char *base)
{
    size_t length = strlen(base);
    while (base[length - 1] == '/') {
        length--;
    }
    return arena_format(arena, "%.*s" PATH_OF_CALLS, (int)length, base);
}

static bool read_url(struct arena *arena, const char *url, struct address *address,
                     struct error *error)
{
    CLEANUP(free_parts) CURLU *parts = curl_url();
    address->is_plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    if (!address->is_plain && strncasecmp(url, "https://", strlen("https://")) != 0) {
        return error_set(error, ERROR_INVALID, "the URL must begin with https:// or http://%s",
                         strncmp(url, "postgres", strlen("postgres")) == 0
                             ? ". It names the daemon; for a database there is --database"
                             : "");
    }
    if (strchr(url, '@')) {
        return error_set(error, ERROR_INVALID,
                         "the URL may not hold a user or a password. The daemon takes a token, "
                         "from --token-file or SETTLE_TOKEN");
    }
    if (strpbrk(url, "?#")) {
        return error_set(error, ERROR_INVALID, "the URL may have a path, but no ? and no #");
    }
    CURLUcode problem = curl_url_set(parts, CURLUPART_URL, url, 0);
    if (problem != CURLUE_OK) {
        return error_set(error, ERROR_INVALID, "the URL cannot be read: %s",
                         curl_url_strerror(problem));
    }
    address->host = part_of(arena, parts, CURLUPART_HOST);
    address->url = url_of_calls(arena, url);
    return true;
}

/* libcurl has put an address in its usual form, and asks no name server about localhost. */
static bool is_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool trust_only(CURL *curl, char *certificates, struct error *error)
{
    struct curl_blob blob = {certificates, strlen(certificates), CURL_BLOB_COPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob) == CURLE_OK ||
           error_set(error, ERROR_INVALID, "this build of libcurl cannot be given certificates");
}

static void set_options(struct endpoint *endpoint, const struct address *address, const char *token)
{
    CURL *curl = endpoint->curl;
    endpoint->headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"),
                          arena_format(&endpoint->arena, "Authorization: Bearer %s", token));
    curl_easy_setopt(curl, CURLOPT_URL, address->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, endpoint->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "settle/" SETTLE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_WITHIN_S);
    curl_easy_setopt(curl, CURLOPT_MAXAGE_CONN, (long)REUSE_WITHIN_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)PROBE_AFTER_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)PROBE_AFTER_S);
    /* Otherwise dropping a call waits for a silent name server. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    /* A proxy from the environment would read a plain token, and has a loopback of its own. */
    if (address->is_plain || is_loopback(address->host)) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
}

bool endpoint_open(struct endpoint *endpoint, struct json params, struct error *error)
{
    struct arena *arena = &endpoint->arena;
    struct address address = {.host = ""};
    const char *token = json_string(json_member(params, "token"), arena);
    char *certificates = json_string(json_member(params, "certificates"), arena);
    endpoint->name = json_string(json_member(params, "url"), arena);
    if (!read_url(arena, endpoint->name, &address, error)) {
        return false;
    }
    if (address.is_plain && certificates) {
        return error_set(error, ERROR_INVALID,
                         "an http:// URL has no certificate to check. Use https://, or leave out "
                         "--ca-file and SETTLE_CA_FILE");
    }
    if (address.is_plain && !is_loopback(address.host) &&
        !json_is_true(json_member(params, "plain_http"))) {
        return error_set(error, ERROR_INVALID,
                         "http:// would send the token to %s unencrypted. Use https:// or, on a "
                         "network that you trust, --plain-http or SETTLE_PLAIN_HTTP=true",
                         address.host);
    }
    if (!token) {
        return error_set(error, ERROR_INVALID,
                         "a URL needs a token, from --token-file, SETTLE_TOKEN_FILE or "
                         "SETTLE_TOKEN. `settle token NAME` makes one");
    }
    if (!(endpoint->curl = curl_easy_init())) {
        return error_set(error, ERROR_INVALID, "libcurl did not start");
    }
    set_options(endpoint, &address, token);
    return !certificates || trust_only(endpoint->curl, certificates, error);
}

void endpoint_close(struct endpoint *endpoint)
{
    curl_easy_cleanup(endpoint->curl);
    curl_slist_free_all(endpoint->headers);
    arena_free(&endpoint->arena);
}

#include "bridge/post.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "bridge/answer.h"
#include "bridge/words.h"

#define EVENT_STREAM "text/event-stream"
#define EVENT_DATA "data:"

enum status {
    STATUS_OK = 200,
    STATUS_REDIRECTS = 300,
    STATUS_REFUSALS = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_REQUEST_TIMEOUT = 408,
    STATUS_TOO_LARGE = 413,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_FAULTS = 500,
    STATUS_BAD_GATEWAY = 502,
};

static long status_of(const struct post *post)
{
    long status = 0;
    curl_easy_getinfo(post->endpoint->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_stream(const struct post *post)
{
    const char *type = NULL;
    curl_easy_getinfo(post->endpoint->curl, CURLINFO_CONTENT_TYPE, &type);
    return status_of(post) == STATUS_OK && type &&
           strncasecmp(type, EVENT_STREAM, strlen(EVENT_STREAM)) == 0;
}

/* Absent unless the text is a JSON-RPC message. */
static struct json read_message(const char *text, size_t length)
{
    struct json message;
    struct error unused;
    bool read = json_check(text, length, &message, &unused) &&
                json_is_string(json_member(message, "jsonrpc"), "2.0");
    return read ? message : (struct json){0};
}

static bool answers(const struct post *post, struct json message)
{
    return json_integer_or(json_member(message, "id"), 0) == post->id &&
           (json_member(message, "result").text || json_member(message, "error").text);
}

/* False if the stream is not the daemon's. */
static bool take_event(struct post *post, const char *data, size_t length)
{
    struct json message = read_message(data, length);
    if (!message.text || !(post->answered || answers(post, message))) {
        return false;
    }
    post->answered = true;
    answer_with_message(message);
    return true;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct post *post = context;
    buffer_add(&post->body, bytes, size * count);
    if (!is_stream(post)) {
        return size * count;
    }
    const char *line = post->body.data;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *data = line + strlen(EVENT_DATA);
        if (strncmp(line, EVENT_DATA, strlen(EVENT_DATA)) == 0 &&
            !take_event(post, data, (size_t)(end - data))) {
            return CURL_WRITEFUNC_ERROR;
        }
    }
    buffer_drop(&post->body, (size_t)(line - post->body.data));
    return size * count;
}

/* When a reused connection dies unanswered, libcurl would send the request again and tell nobody.
 * Only the command knows whether a second copy is safe. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the types.
static int on_connected(void *context, char *peer, char *own, int peer_port, int own_port)
{
    struct post *post = context;
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    bool again = post->left;
    post->left = true;
    return again ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    struct post *post = context;
    (void)to_receive, (void)to_send;
    if (!post->answered && received + sent > post->moved) {
        post->moved = received + sent;
        answer_with_space();
    }
    return 0;
}

void post_prepare(struct post *post, const struct endpoint *endpoint, int64_t id,
                  struct buffer *request)
{
    CURL *curl = endpoint->curl;
    post_free(post);
    *post = (struct post){endpoint, id, *request};
    *request = (struct buffer){0};
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->request.data);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->request.length);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, post->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, post);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, post);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, post);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static void conclude_unsent(const struct post *post, CURLcode outcome)
{
    const char *url = post->endpoint->name;
    const char *why = *post->problem ? post->problem : curl_easy_strerror(outcome);
    long cause = 0;
    curl_easy_getinfo(post->endpoint->curl, CURLINFO_OS_ERRNO, &cause);
    if (outcome == CURLE_PEER_FAILED_VERIFICATION) {
        answer_with_error(post->id, BRIDGE_UNTRUSTED, "the certificate of %s is not trusted: %s",
                          url, why);
    } else if (outcome == CURLE_SSL_CACERT_BADFILE) {
        answer_with_error(post->id, "invalid", "the certificates to trust cannot be read: %s", why);
    } else {
        answer_with_error(post->id, BRIDGE_UNREACHED, "cannot reach the daemon at %s: %s%s", url,
                          outcome == CURLE_SSL_CONNECT_ERROR ? "TLS failed: " : "",
                          outcome == CURLE_COULDNT_CONNECT && cause ? strerror((int)cause) : why);
    }
}

/* A status from 300 to 499 says that the call was not carried out. None becomes `not_found`, which
 * the command would take for a missing group. */
static const char *code_of_status(long status)
{
    switch (status) {
    case STATUS_UNAUTHORIZED:
    case STATUS_FORBIDDEN:
        return "forbidden";
    case STATUS_TOO_LARGE:
        return "too_large";
    case STATUS_REQUEST_TIMEOUT:
    case STATUS_TOO_MANY_REQUESTS:
        return "overloaded";
    default:
        return status >= STATUS_BAD_GATEWAY                           ? "unavailable"
               : status >= STATUS_REDIRECTS && status < STATUS_FAULTS ? "invalid"
                                                                      : "internal";
    }
}

static const char *meaning_of_status(long status)
{
    if (status == STATUS_UNAUTHORIZED) {
        return "the token is refused";
    }
    if (status == STATUS_NOT_FOUND) {
        return "check the URL's path, to which /rpc is added";
    }
    if (status == STATUS_TOO_LARGE) {
        return "the request is too large";
    }
    return status >= STATUS_REDIRECTS && status < STATUS_REFUSALS
               ? "a redirect is never followed; give the daemon's own URL"
               : "that is no answer of the daemon's";
}

/* The daemon's own refusals have no id, as it has not read the request. */
static void conclude_refused(const struct post *post, long status, struct json message)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct json error = json_member(message, "error");
    const char *said = json_string(json_member(error, "message"), &arena);
    const char *code = json_string(json_member(json_member(error, "data"), "code"), &arena);
    if (said && code && (status == STATUS_OK || status >= STATUS_FAULTS)) {
        answer_with_error(post->id, code, "%s", said);
    } else {
        answer_with_error(post->id, code_of_status(status), "%s answers with HTTP status %ld: %s",
                          post->endpoint->name, status,
                          said && status != STATUS_NOT_FOUND ? said : meaning_of_status(status));
    }
}

void post_conclude(const struct post *post, CURLcode outcome)
{
    if (post->answered) {
        return;
    }
    long status = status_of(post);
    struct json message = read_message(buffer_text(&post->body), post->body.length);
    /* A proxy may end a body by closing, and then libcurl cannot tell that it is cut short. */
    bool cut_short = !message.text && (is_stream(post) || *buffer_text(&post->body) == '{');
    if (!post->left) {
        conclude_unsent(post, outcome);
    } else if (status == STATUS_OK && answers(post, message)) {
        answer_with_message(message);
    } else if (status < STATUS_REDIRECTS && (outcome != CURLE_OK || cut_short)) {
        answer_with_error(post->id, "unavailable", "the connection to %s was lost",
                          post->endpoint->name);
    } else {
        conclude_refused(post, status, message);
    }
}

void post_free(struct post *post)
{
    buffer_free(&post->request);
    buffer_free(&post->body);
}

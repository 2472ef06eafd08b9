#include "webhooks/post.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "loop/timer.h"

enum {
    ANSWER_MAX = 64 * 1024 /* bytes of a body that are read, for the connection's sake */
};

struct transfer {
    CURL *handle;
    struct curl_slist *headers;
    size_t answer_bytes;
    post_done *done;
    void *context;
    struct transfer *prev, *next;
};

struct poster {
    struct event_base *base;
    CURLM *multi; /* from the first post on */
    struct timer *timer;
    struct transfer *transfers;
};

bool post_check_url(const char *url, struct error *error)
{
    CURLU *parsed = curl_url();
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);
    curl_url_cleanup(parsed);
    if (strncmp(url, "http://", strlen("http://")) != 0 &&
        strncmp(url, "https://", strlen("https://")) != 0) {
        return error_set(error, ERROR_INVALID, "must begin with https:// or http://");
    }
    return code == CURLUE_OK || error_set(error, ERROR_INVALID, "%s", curl_url_strerror(code));
}

static void finish(struct poster *poster, struct transfer *transfer, CURLcode code)
{
    long status = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    CLEANUP(memory_release)
    char *failure =
        status >= 200 ? memory_format("HTTP %ld", status) : memory_string(curl_easy_strerror(code));
    DL_DELETE(poster->transfers, transfer);
    curl_multi_remove_handle(poster->multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    transfer->done(transfer->context, status / 100 == 2 ? NULL : failure);
    free(transfer);
}

static void step(struct poster *poster, curl_socket_t socket, int ready)
{
    int count;
    curl_multi_socket_action(poster->multi, socket, ready, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(poster->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        finish(poster, (struct transfer *)transfer, message->data.result);
    }
}

static void on_ready(evutil_socket_t socket, short what, void *poster)
{
    step(poster, socket,
         (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(void *poster)
{
    step(poster, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *context, void *watch)
{
    struct poster *poster = context;
    (void)handle;
    if (watch) {
        event_free(watch);
    }
    if (what != CURL_POLL_REMOVE) {
        int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
        watch = event_new(poster->base, socket, (short)(events | EV_PERSIST), on_ready, poster);
        event_add(watch, NULL);
        curl_multi_assign(poster->multi, socket, watch);
    }
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *context)
{
    const struct poster *poster = context;
    (void)multi;
    if (delay_ms < 0) {
        timer_stop(poster->timer);
    } else {
        timer_set_ms(poster->timer, delay_ms);
    }
    return 0;
}

static size_t skip_answer(const char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    (void)bytes;
    transfer->answer_bytes += size * count;
    return transfer->answer_bytes <= ANSWER_MAX ? size * count : 0;
}

static void open_multi(struct poster *poster)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    poster->multi = curl_multi_init();
    INVARIANT(poster->multi);
    curl_multi_setopt(poster->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(poster->multi, CURLMOPT_SOCKETDATA, poster);
    curl_multi_setopt(poster->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(poster->multi, CURLMOPT_TIMERDATA, poster);
}

void poster_send(struct poster *poster, const struct post *post, post_done *done, void *context)
{
    if (!poster->multi) {
        open_multi(poster);
    }
    struct transfer *transfer = memory_zeroed(1, sizeof *transfer);
    CURL *handle = curl_easy_init();
    INVARIANT(handle);
    *transfer = (struct transfer){handle, curl_slist_append(NULL, "content-type: application/json"),
                                  .done = done, .context = context};
    for (const char *const *header = post->headers; *header; header++) {
        transfer->headers = curl_slist_append(transfer->headers, *header);
    }
    curl_easy_setopt(handle, CURLOPT_URL, post->url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "settled/" SETTLE_VERSION);
    curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, post->json);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)post->timeout_ms);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    /* Otherwise a timeout waits for the thread that looks the host up. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, skip_answer);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    DL_APPEND(poster->transfers, transfer);
    CURLMcode added = curl_multi_add_handle(poster->multi, handle);
    INVARIANT(added == CURLM_OK);
}

struct poster *poster_new(struct event_base *base)
{
    struct poster *poster = memory_zeroed(1, sizeof *poster);
    poster->base = base;
    poster->timer = timer_new(base, on_timer, poster);
    return poster;
}

void poster_free(struct poster *poster)
{
    while (poster->transfers) {
        finish(poster, poster->transfers, CURLE_ABORTED_BY_CALLBACK);
    }
    if (poster->multi) {
        curl_multi_cleanup(poster->multi);
        curl_global_cleanup();
    }
    timer_free(poster->timer);
    free(poster);
}

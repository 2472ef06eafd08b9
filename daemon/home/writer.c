#include "home/writer.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "home/clock.h"
#include "home/disk.h"
#include "home/node.h"
#include "store/node.h"
#include "store/sequences.h"

enum {
    BATCH_WRITES_MAX = 256,
    BATCH_BYTES_MAX = 1024 * 1024,
    ASIDE_MS = 100,
    /* Each try takes a fifth of a second or more. A call waits as long to write as to read. */
    BLOCKED_WARNING = 25,
    BLOCKED_MAX = 300,
};

struct writer {
    struct node *node;
    struct pg_pool *session;
    struct write *waiting;
    struct write *sent;
    struct write *aside;
    struct timer *aside_timer;
    bool out;
    int64_t asked_us;
    struct pg_rowset sets[SHARED_COUNT];
    size_t set_places[SHARED_COUNT]; /* in the request that is out */
    struct buffer sequences;         /* an array: those that the next request touches */
    bool advancing;                  /* the request that is out touches some */
};

static void fail_all(struct write **list, const struct error *error)
{
    while (*list) {
        struct write *write = *list;
        DL_DELETE(*list, write);
        write->done(write->context, &(struct written){.error = error});
    }
}

static void set_aside(struct writer *writer, struct write *write)
{
    DL_APPEND(writer->aside, write);
    if (!timer_is_set(writer->aside_timer)) {
        timer_set_ms(writer->aside_timer, ASIDE_MS);
    }
}

static bool was_blocked(const struct error *error)
{
    return strcmp(error->sqlstate, "55P03") == 0 || strcmp(error->sqlstate, "40P01") == 0;
}

/* The transaction is rolled back, and only a write that was alone in it is known to be at fault. */
static void redo(struct writer *writer, const struct error *error)
{
    struct write *write = writer->sent;
    if (write->next) {
        DL_FOREACH (writer->sent, write) {
            write->alone = true;
        }
        DL_CONCAT(writer->sent, writer->waiting);
        writer->waiting = writer->sent;
        writer->sent = NULL;
    } else if (was_blocked(error) && ++write->blocked < BLOCKED_MAX) {
        if (write->blocked == BLOCKED_WARNING) {
            log_message(LOG_LEVEL_WARNING, "write_blocked", "a write to the home waits for a lock");
        }
        write->alone = true;
        writer->sent = NULL;
        set_aside(writer, write);
    } else {
        if (!disk_note(writer->node->home, error)) {
            log_message(LOG_LEVEL_WARNING, "write_failed", "%s", error->message);
        }
        fail_all(&writer->sent, error);
    }
}

static void tell_of_advance(const struct writer *writer, const struct pg_reply *reply)
{
    if (!writer->advancing) {
        return;
    }
    const struct home_hooks *hooks = &writer->node->home->hooks;
    struct pg_row row = pg_first_row(reply, &sql_advance_sequences);
    if (pg_read_boolean(&row, "advanced")) {
        hooks->sequence_advanced(hooks->context);
    }
}

static void on_reply(void *context, const struct pg_reply *reply)
{
    struct writer *writer = context;
    writer->out = false;
    if (reply->status == PG_FAILED) {
        redo(writer, &reply->error);
    } else if (reply->status != PG_OK) {
        node_lose(writer->node, &reply->error);
        return;
    } else {
        clock_hear(writer->node, writer->asked_us, reply);
        tell_of_advance(writer, reply);
    }
    struct pg_reply part = {.status = PG_OK};
    /* A write that loses the node leaves the rest to writer_free. */
    while (writer->sent && writer->node->state != NODE_LOST) {
        struct write *write = writer->sent;
        DL_DELETE(writer->sent, write);
        bool shared = write->shared != SHARED_NONE;
        size_t first = shared ? writer->set_places[write->shared] : write->first;
        part.results = reply->results + first;
        part.queries = reply->queries + first;
        part.count = shared ? 1 : write->count;
        write->done(write->context, &(struct written){.reply = &part});
    }
    home_wake(writer->node->home);
}

static bool has_room(const struct writer *writer, const struct pg_request *request, size_t writes)
{
    size_t size = pg_request_size(request) + writer->sets[SHARED_ACCEPTS].size +
                  writer->sets[SHARED_SETTLEMENTS].size;
    return writer->waiting && !writer->waiting->alone && !writer->sent->alone &&
           writes < BATCH_WRITES_MAX && size < BATCH_BYTES_MAX;
}

struct pg_rowset *writer_share(struct writer *writer, enum shared_statement statement)
{
    struct write *last = writer->sent->prev;
    last->shared = statement;
    return &writer->sets[statement];
}

void writer_touch_sequence(struct writer *writer, const char *sequence)
{
    if (sequence) {
        pg_array_add(&writer->sequences, pg_text(sequence));
    }
}

static void add_shared(struct writer *writer, struct pg_request *request)
{
    struct pg_value names = pg_array(&writer->sequences);
    writer->advancing = writer->sequences.length > 0;
    if (writer->advancing) {
        pg_request_query(request, SQL(lock_sequences, .names = names));
    }
    for (size_t i = 0; i < SHARED_COUNT; i++) {
        if (writer->sets[i].count > 0) {
            writer->set_places[i] = pg_request_statements(request);
            pg_request_rowset(request, &writer->sets[i]);
        }
    }
    if (writer->advancing) {
        pg_request_query(
            request, SQL(advance_sequences, .node = pg_bigint(writer->node->id), .names = names));
    }
    buffer_free(&writer->sequences);
}

void writer_flush(struct writer *writer)
{
    if (writer->out || !writer->waiting) {
        return;
    }
    struct pg_request *request = pg_request_new();
    size_t writes = 0;
    do {
        struct write *write = writer->waiting;
        DL_DELETE(writer->waiting, write);
        DL_APPEND(writer->sent, write);
        write->shared = SHARED_NONE;
        write->first = pg_request_statements(request);
        write->compose(write->context, request);
        write->count = pg_request_statements(request) - write->first;
    } while (has_room(writer, request, ++writes));
    add_shared(writer, request);
    writer->asked_us = clock_ask(request);
    writer->out = true;
    pg_pool_send(writer->session, request, on_reply, writer);
}

void writer_add(struct writer *writer, struct write *write)
{
    write->alone = false;
    write->blocked = 0;
    DL_APPEND(writer->waiting, write);
    home_wake(writer->node->home);
}

void writer_add_later(struct writer *writer, struct write *write)
{
    write->alone = true;
    write->blocked = 0;
    set_aside(writer, write);
}

static void on_aside_over(void *context)
{
    struct writer *writer = context;
    DL_CONCAT(writer->waiting, writer->aside);
    writer->aside = NULL;
    home_wake(writer->node->home);
}

static void on_lost(void *context, const struct pg_reply *why)
{
    struct writer *writer = context;
    if (why->status == PG_REFUSED) {
        node_refuse(writer->node, &why->error);
    } else {
        node_lose(writer->node, &why->error);
    }
}

struct writer *writer_new(struct node *node)
{
    struct writer *writer = memory_zeroed(1, sizeof *writer);
    writer->node = node;
    writer->aside_timer = timer_new(node->home->base, on_aside_over, writer);
    writer->session =
        pg_pool_new(node->home->server, &(struct pg_pool_options){
                                            .purpose = "writer",
                                            .settings = HOME_SETTINGS " -c lock_timeout=100",
                                            .on_lost = on_lost,
                                            .context = writer,
                                        });
    return writer;
}

struct pg_pool *writer_session(struct writer *writer)
{
    return writer->session;
}

void writer_free(struct writer *writer)
{
    const struct error *error = &writer->node->home->last_error;
    pg_pool_free(writer->session);
    fail_all(&writer->sent, error);
    fail_all(&writer->waiting, error);
    fail_all(&writer->aside, error);
    timer_free(writer->aside_timer);
    free(writer);
}

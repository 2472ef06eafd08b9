/* The inside of contexts, servers, connections and requests, for this module's files alone. */
#pragma once

#include "base/invariant.h"
#include "loop/timer.h"
#include "pg/connection.h"
#include "pg/pool.h"

struct pg_context {
    struct event_base *base;
    struct pg_limits limits;
    struct resolver *resolvers;     /* started by host names */
    struct pg_connection *queued;   /* waiting for room, oldest first */
    struct pg_connection *admitted; /* opening or open */
    uint32_t admitted_count;        /* these three leave out those that are set aside */
    uint32_t job_count;
    uint32_t first_contacts;
    bool met_silence;   /* in a first contact, since the queue was last empty */
    int64_t stalled_ms; /* how long the queue has not moved */
    int64_t crash_heard_at_us;
    struct timer *admit_timer;
    /* One coarse clock ages all connections, so that a request costs no timer and no clock. */
    struct timer *tick_timer;
    int64_t tick_ms;
};

/* What the last try to connect has found. */
enum contact {
    CONTACT_UNTRIED,
    CONTACT_ANSWERS,
    CONTACT_SILENT
};

struct pg_server {
    struct pg_context *context;
    char *conninfo;
    char *address;
    const char *test, *wrong_reason; /* see pg_server_require */
    char *required;
    bool is_wrong;
    char *options;
    size_t good_host;     /* the one that answered last, and is tried first */
    uint32_t job_count;   /* admitted job connections */
    int64_t last_turn_us; /* when a job connection was last admitted */
    enum contact contact;
    bool is_full;      /* it has refused a connection for that reason, and got none back since */
    int64_t answer_ms; /* how long that try took to hear anything */
    struct pg_pool *watchdog; /* made at its first question */
};

/* A connection goes through these in order, and may be closed in any of them. Only cap_heard takes
 * one back, from the second to the first. */
enum connection_state {
    CONNECTION_QUEUED,     /* it waits for room under the cap */
    CONNECTION_CONNECTING, /* it is admitted, and its connector tries the server's addresses */
    CONNECTION_OPEN,       /* its owner may send commands */
    CONNECTION_CLOSED, /* freed at once or, inside one of its own callbacks, when that returns */
};

struct command {
    struct pg_listener listener;
    const char *preparing; /* the static statement that this command prepares, or NULL */
    bool sync;
};

/* A COPY goes through these in order, and back to NONE when it ends or is refused. */
enum copy_stage {
    COPY_STAGE_NONE,
    COPY_STAGE_ASKED, /* in this stage and the later ones, the connection is not in pipeline mode */
    COPY_STAGE_SENDING, /* the server takes rows */
    COPY_STAGE_DONE,    /* all rows have gone, and the answer is due */
};

/* A COPY FROM STDIN. */
struct copy {
    enum copy_stage stage;
    const char *rows;
    size_t left;
};

struct prepared {
    const char *sql;
    char name[24];
};

struct pg_connection {
    struct pg_server *server;
    struct pg_connection_options options;
    enum connection_state state;
    struct connector *connector;
    PGconn *pq;
    struct pg_backend backend;
    int64_t admitted_at_us;
    bool set_aside;     /* its server is silent, so it takes no room under the cap */
    bool first_contact; /* its server was untried, and has not answered it yet */

    struct event *read_event;
    struct event *write_event;
    struct timer *drain_timer;
    bool dispatching;
    bool broken;         /* to be reported from the loop */
    bool copying;        /* throwing away the data of a COPY TO STDOUT */
    bool unwanted;       /* pg_server_disconnect is about to end it */
    bool cut_wait;       /* see pg_connection_take_cut_wait */
    bool swollen;        /* see pg_connection_is_swollen */
    size_t flight_bytes; /* sent since the last Sync */
    bool login_trigger;
    int64_t checked_at_us; /* monotonic; see leave_check_read_only */
    const char *leaving;   /* why it is to be closed as soon as its owner allows, or NULL */
    bool result_kept;
    struct error fatal_error;
    struct copy copy;

    struct command *commands; /* a ring of those not yet answered */
    size_t command_capacity, first_command, command_count;
    bool first_command_begun;

    struct prepared *prepared;
    size_t prepared_capacity, prepared_count;
    uint64_t prepared_serial;
    uint64_t unnamed_count;

    int64_t quiet_ms;                  /* since it last sent or heard anything */
    struct pg_request *liveness_check; /* that is out */
    bool seemed_deaf;                  /* the last check found the backend waiting for us */

    struct pg_connection *prev, *next;
};

/* Room for a statement's values as libpq takes them. */
struct encoding {
    const char *values[PG_PARAMETERS_MAX];
    int lengths[PG_PARAMETERS_MAX];
    int formats[PG_PARAMETERS_MAX];
    uint64_t words[PG_PARAMETERS_MAX];
    char digits[PG_PARAMETERS_MAX][DECIMAL_SIZE];
};

struct pg_request {
    const struct pg_query **queries; /* of each statement */
    size_t statement_count, query_capacity;
    char **values; /* of all statements, in order */
    int *lengths;
    int *formats;
    size_t value_count, value_capacity;
    size_t size;
    int64_t timeout_ms;

    /* Set once it is sent to a pool. */
    struct pg_pool *pool;
    struct member *member; /* NULL while it waits */
    pg_done *done;
    void *context;
    struct timer *timer;
    PGresult **results;
    struct pg_reply reply;
    struct pg_request *prev, *next;
};

/* The result points into `encoding` and into the statement. */
struct pg_values query_encode(struct pg_statement statement, struct encoding *encoding);
/* The bytes of an array's one item, or NULL. */
const void *query_only_item(const struct buffer *array, size_t *length);

void cap_enqueue(struct pg_connection *connection);
void cap_release(struct pg_connection *connection);
/* Room may have come free, or a connection may be needed less than it was. */
void cap_admit_soon(struct pg_context *context);
/* Takes the pg_context. */
void cap_admit(void *argument);
/* How long a try may hear nothing before its server counts as silent. */
int64_t cap_patience_ms(const struct pg_server *server);
/* The admitted connection gets no answer from its server. */
void cap_set_aside(struct pg_connection *connection);
/* It has heard from its server. False if it was opening, and is queued again for want of room. */
bool cap_heard(struct pg_connection *connection);
void cap_hear_server_is_full(struct pg_server *server);
/* Whether one more connection would take nothing from anyone. */
bool cap_has_room(const struct pg_context *context);

/* Ends in connection_opened or connection_fail. */
void connector_start(struct pg_connection *connection);
void connector_free(struct connector *connector);

void connection_set_state(struct pg_connection *connection, enum connection_state state);
void connection_opened(struct pg_connection *connection, PGconn *pq, struct pg_backend backend,
                       const char *login_path);
/* Closes the connection and tells its owner. */
void connection_fail(struct pg_connection *connection, enum pg_closure closure,
                     const struct error *error);
/* Sends what libpq has buffered. `queued` is whether libpq took the last command. */
void connection_after_send(struct pg_connection *connection, bool queued, bool flush);
/* libpq's own message, on one line. */
void connection_error(struct error *error, const PGconn *pq);

/* Queues what comes before the owner's first command. `login_path` is the search path so far. */
void setup_send(struct pg_connection *connection, const char *login_path);

/* The connection has just opened: those of its server that are on another host are to leave. */
void leave_other_hosts(const struct pg_connection *connection);
void leave_read_only_host(const struct pg_connection *connection);
/* Now and then, sends a statement that gives a row if the host is read-only for new sessions. */
void leave_check_read_only(struct pg_connection *connection, struct pg_listener listener);
bool leave_is_due(const struct pg_connection *connection);
void leave_now(struct pg_connection *connection);

/* So many bytes have been in one of libpq's buffers at once. */
void connection_note_size(struct pg_connection *connection, size_t bytes);
/* Returns whether libpq took the command. */
bool copy_begin(struct pg_connection *connection, const char *sql, const char *rows, size_t length);
/* Returns whether all rows have gone. If not, the loop comes back when there is room. */
bool copy_send_rows(struct pg_connection *connection);
/* The COPY is answered: sends the Sync that was held back. */
void copy_end(struct pg_connection *connection);
void copy_set_stage(struct copy *copy, enum copy_stage stage);

/* Hands every complete result to its listener. False if the session has ended. */
bool pipeline_drain(struct pg_connection *connection);

/* The connection has waited a whole silence_timeout for an answer. */
void watchdog_check(struct pg_connection *connection);
/* The connection has been heard from, or is closing. */
void watchdog_clear(struct pg_connection *connection);

/* Opens a connection: each address of each host in turn, under a deadline of our own, until one
 * turns out to be a writable PostgreSQL that is reached directly. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/timestamp.h"
#include "pg/connection.sql.h"
#include "pg/conninfo.h"
#include "pg/internal.h"
#include "pg/lookup.h"

enum {
    OLDEST_SERVER_VERSION = 140000
};

static const char pooler_reason[] =
    "this is a connection pooler (such as PgBouncer), through which Settle cannot cancel or fence"
    " its own backends: connect to PostgreSQL directly";
static const char version_reason[] = "the server is too old: Settle needs PostgreSQL 14 or later";

/* The state of one connection while it is being opened. */
struct connector {
    struct pg_connection *connection;
    struct conninfo conninfo;
    size_t first_host, hosts_tried, host;
    struct lookup *lookup;
    const char **addresses; /* the host's that are still to be tried */
    size_t address_count;
    struct conninfo_choice choice;
    PGconn *pq;
    PGresult *greeting;
    PGresult *answer; /* the latest result of the question that is out */
    struct event *socket_event;
    struct timer *deadline;
    struct timer *patience;
    int64_t unheard_since_us; /* monotonic; 0 once this try has heard from the server */
    struct buffer failures;
    char login_sqlstate[6]; /* of a server that has refused the role or the database */
    bool may_help_to_wait;
    bool found_wrong;
};

static void try_next(struct connector *connector);

static struct pg_context *context_of(const struct connector *connector)
{
    return connector->connection->server->context;
}

static int64_t timeout_ms(const struct connector *connector)
{
    int64_t given_ms = connector->conninfo.connect_timeout_ms;
    return given_ms ? given_ms : context_of(connector)->limits.connect_timeout_ms;
}

static void close_try(struct connector *connector)
{
    if (connector->socket_event) {
        event_free(connector->socket_event);
        connector->socket_event = NULL;
    }
    lookup_abandon(connector->lookup);
    connector->lookup = NULL;
    PQclear(connector->greeting);
    connector->greeting = NULL;
    PQclear(connector->answer);
    connector->answer = NULL;
    PQfinish(connector->pq);
    connector->pq = NULL;
}

void connector_free(struct connector *connector)
{
    if (!connector) {
        return;
    }
    close_try(connector);
    timer_free(connector->deadline);
    timer_free(connector->patience);
    conninfo_free(&connector->conninfo);
    buffer_free(&connector->failures);
    free(connector);
}

static void give_up_address(struct connector *connector, enum pg_closure closure,
                            const char *reason)
{
    buffer_add_format(&connector->failures, "%s%s", connector->failures.length > 0 ? "; " : "",
                      reason);
    connector->may_help_to_wait |= closure == PG_CLOSED_UNREACHABLE;
    close_try(connector);
    try_next(connector);
}

/* The server's words depend on its language, and libpq gives the SQLSTATE of a failed connect only
 * inside its verbose message: "FATAL: 42704: words LOCATION: place". This takes out what that
 * adds. */
static void read_verbose_message(struct error *error)
{
    static const char code_letters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t length = sizeof error->sqlstate - 1;
    for (char *at = error->message; (at = strstr(at, ": ")); at++) {
        char *code = at + 2;
        if (strspn(code, code_letters) == length && code[length] == ':' &&
            strcspn(code, "0123456789") < length) {
            memcpy(error->sqlstate, code, length);
            error->sqlstate[length] = '\0';
            memmove(at, code + length, strlen(code + length) + 1);
        }
    }
    for (char *at; (at = strstr(error->message, " LOCATION: "));) {
        const char *rest = strchrnul(at + strlen(" LOCATION: "), ':');
        rest += strspn(rest, ":0123456789");
        memmove(at, rest, strlen(rest) + 1);
    }
}

/* A pooler speaks only English, and a setting's name is the same in every language. */
static void give_up_as_libpq_says(struct connector *connector)
{
    struct error error;
    connection_error(&error, connector->pq);
    read_verbose_message(&error);
    if (strcmp(error.sqlstate, "53300") == 0) {
        cap_hear_server_is_full(connector->connection->server);
    }
    if (strncmp(error.sqlstate, "28", 2) == 0 || strcmp(error.sqlstate, "3D000") == 0 ||
        strcmp(error.sqlstate, "42501") == 0) {
        memcpy(connector->login_sqlstate, error.sqlstate, sizeof error.sqlstate);
    }
    bool unknown_setting = strcmp(error.sqlstate, "42704") == 0;
    if (strstr(error.message, "unsupported startup parameter")) {
        give_up_address(connector, PG_CLOSED_REFUSED, pooler_reason);
    } else if (unknown_setting && strstr(error.message, "client_connection_check_interval")) {
        give_up_address(connector, PG_CLOSED_REFUSED, version_reason);
    } else if (unknown_setting || strcmp(error.sqlstate, "22023") == 0 ||
               strcmp(error.sqlstate, "42601") == 0) {
        give_up_address(connector, PG_CLOSED_REFUSED, error.message);
    } else {
        give_up_address(connector, PG_CLOSED_UNREACHABLE, error.message);
    }
}

/* The event is made anew each time, because libpq may change sockets between two polls. */
static void await_socket(struct connector *connector, short what, event_callback_fn callback)
{
    if (connector->socket_event) {
        event_free(connector->socket_event);
    }
    connector->socket_event =
        event_new(context_of(connector)->base, PQsocket(connector->pq), what, callback, connector);
    event_add(connector->socket_event, NULL);
}

static void succeed(struct connector *connector)
{
    struct pg_connection *connection = connector->connection;
    struct pg_row row = pg_row(connector->greeting, 0);
    struct pg_backend backend = {
        .pid = PQbackendPID(connector->pq),
        .started_us = pg_read_time(&row, "backend_start"),
        .role = (uint32_t)pg_read_integer(&row, "usesysid"),
        .server_started_us = pg_read_time(&row, "server_start"),
    };
    PGconn *pq = connector->pq;
    PQsetErrorVerbosity(pq, PQERRORS_DEFAULT);
    connector->pq = NULL;
    connection->login_trigger = pg_read_boolean(&row, "has_login_trigger");
    CLEANUP(memory_release) char *path = memory_string(pg_read_text_or_empty(&row, "path"));
    connection->server->good_host = connector->host;
    connection->server->is_wrong = false;
    connection->connector = NULL;
    connector_free(connector);
    connection_opened(connection, pq, backend, path);
}

/* The synchronous_commit that the session should have started with, or NULL if it has. A pool sees
 * to `off` itself, for each request. */
static const char *better_commits(const struct connector *connector)
{
    struct pg_row row = pg_row(connector->greeting, 0);
    const char *login_commits = pg_read_text(&row, "login_commits");
    if (login_commits) {
        return login_commits;
    }
    bool off = strcmp(pg_read_text_or_empty(&row, "started_commits"), "off") == 0;
    return off && connector->connection->options.class == PG_CLASS_JOB ? "on" : NULL;
}

/* Returns whether the session has a default that will not do, and that was not known before. */
static bool note_corrections(struct connector *connector)
{
    struct conninfo_choice *choice = &connector->choice;
    struct pg_row row = pg_row(connector->greeting, 0);
    const char *safe_path = pg_read_text(&row, "safe_path");
    bool news = false;
    if (!choice->synchronous_commit && better_commits(connector)) {
        choice->synchronous_commit =
            arena_string(&connector->conninfo.arena, better_commits(connector));
        news = true;
    }
    if (!choice->search_path && safe_path) {
        choice->search_path = arena_string(&connector->conninfo.arena, safe_path);
        news = true;
    }
    return news;
}

static void on_answer(evutil_socket_t socket, short what, void *argument);

/* A login trigger may have left the session in a role that cannot call the test. */
static void ask_requirement(struct connector *connector)
{
    const struct pg_server *server = connector->connection->server;
    char *value = PQescapeLiteral(connector->pq, server->required, strlen(server->required));
    const char *sql = arena_format(&connector->conninfo.arena, "%s; SELECT %s(%s)",
                                   sql_take_usual_role.text, server->test, value ? value : "NULL");
    PQfreemem(value);
    if (PQsendQuery(connector->pq, sql)) {
        await_socket(connector, EV_WRITE, on_answer);
    } else {
        give_up_as_libpq_says(connector);
    }
}

/* A database in which the test does not exist, or may not be called, has failed it. */
static void judge_requirement(struct connector *connector)
{
    const PGresult *answer = connector->answer;
    bool answered = PQresultStatus(answer) == PGRES_TUPLES_OK;
    if (answered && *pg_sole_text(answer) == 't') {
        succeed(connector);
    } else if (answered || pg_has_sqlstate(answer, "3F000") ||
               strncmp(pg_sqlstate(answer), "42", 2) == 0) {
        connector->found_wrong = true;
        give_up_address(connector, PG_CLOSED_UNREACHABLE,
                        connector->connection->server->wrong_reason);
    } else {
        give_up_as_libpq_says(connector);
    }
}

static void judge_greeting(struct connector *connector)
{
    const PGresult *greeting = connector->greeting = connector->answer;
    struct pg_row row = pg_row(greeting, 0);
    connector->answer = NULL;
    if (PQresultStatus(greeting) != PGRES_TUPLES_OK || PQntuples(greeting) != 1) {
        give_up_as_libpq_says(connector);
    } else if (pg_read_integer(&row, "pid") != PQbackendPID(connector->pq)) {
        give_up_address(connector, PG_CLOSED_REFUSED, pooler_reason);
    } else if (PQserverVersion(connector->pq) < OLDEST_SERVER_VERSION) {
        give_up_address(connector, PG_CLOSED_REFUSED, version_reason);
    } else if (note_corrections(connector)) {
        /* Only a startup setting survives RESET ALL, and these cannot be sent blindly: they would
         * override remote_apply, or the role's own path. So the same address is tried again. */
        connector->addresses--;
        connector->address_count++;
        close_try(connector);
        try_next(connector);
    } else if (connector->connection->server->required) {
        ask_requirement(connector);
    } else {
        succeed(connector);
    }
}

static void on_answer(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct connector *connector = argument;
    int unsent = PQflush(connector->pq);
    if (unsent < 0 || !PQconsumeInput(connector->pq)) {
        give_up_as_libpq_says(connector);
        return;
    }
    while (!PQisBusy(connector->pq)) {
        PGresult *result = PQgetResult(connector->pq);
        if (!result && connector->greeting) {
            judge_requirement(connector);
            return;
        }
        if (!result) {
            judge_greeting(connector);
            return;
        }
        PQclear(connector->answer);
        connector->answer = result;
    }
    await_socket(connector, unsent ? EV_READ | EV_WRITE : EV_READ, on_answer);
}

/* False if the connector has gone, because its connection has to wait for room again. */
static bool note_first_answer(struct connector *connector)
{
    struct pg_server *server = connector->connection->server;
    server->contact = CONTACT_ANSWERS;
    server->answer_ms = (timestamp_monotonic_us() - connector->unheard_since_us) / US_PER_MS;
    connector->unheard_since_us = 0;
    /* It may yet fall silent before the connection is open. */
    timer_set_ms(connector->patience,
                 server->context->limits.silence_timeout_ms + cap_patience_ms(server));
    size_t host = connector->host;
    if (cap_heard(connector->connection)) {
        return true;
    }
    server->good_host = host;
    return false;
}

static void on_handshake(evutil_socket_t socket, short what, void *argument)
{
    (void)socket;
    struct connector *connector = argument;
    if ((what & EV_READ) && connector->unheard_since_us != 0 && !note_first_answer(connector)) {
        return;
    }
    PostgresPollingStatusType status = PQconnectPoll(connector->pq);
    if (status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING) {
        await_socket(connector, status == PGRES_POLLING_READING ? EV_READ : EV_WRITE, on_handshake);
    } else if (status == PGRES_POLLING_OK && PQsetnonblocking(connector->pq, true) == 0 &&
               PQsendQueryParams(connector->pq, sql_greet_server.text, 0, NULL, NULL, NULL, NULL,
                                 true)) {
        await_socket(connector, EV_WRITE, on_answer);
    } else {
        give_up_as_libpq_says(connector);
    }
}

static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context, (void)notice;
}

static void try_address(struct connector *connector)
{
    connector->choice.host.address = *connector->addresses++;
    connector->address_count--;
    CLEANUP(buffer_free) struct buffer text = {0};
    conninfo_write(&text, &connector->conninfo, &connector->choice);
    connector->pq = PQconnectStart(buffer_text(&text));
    if (PQstatus(connector->pq) == CONNECTION_BAD) {
        give_up_as_libpq_says(connector);
        return;
    }
    PQsetNoticeReceiver(connector->pq, ignore_notice, NULL);
    PQsetErrorVerbosity(connector->pq, PQERRORS_VERBOSE);
    await_socket(connector, EV_WRITE, on_handshake);
}

static void on_lookup(void *context, char *const *addresses, size_t count, const char *failure)
{
    struct connector *connector = context;
    struct arena *arena = &connector->conninfo.arena;
    connector->lookup = NULL;
    if (count == 0) {
        give_up_address(
            connector, PG_CLOSED_UNREACHABLE,
            arena_format(arena, "cannot resolve \"%s\": %s", connector->choice.host.name, failure));
        return;
    }
    connector->addresses = arena_array(arena, count, sizeof *connector->addresses);
    connector->address_count = count;
    for (size_t i = 0; i < count; i++) {
        connector->addresses[i] = arena_string(arena, addresses[i]);
    }
    try_next(connector);
}

static void try_host(struct connector *connector)
{
    struct pg_context *context = context_of(connector);
    connector->host =
        (connector->first_host + connector->hosts_tried++) % connector->conninfo.host_count;
    struct host *host = &connector->conninfo.hosts[connector->host];
    connector->choice.host = *host;
    connector->choice.synchronous_commit = NULL;
    if (!host_needs_lookup(host)) {
        connector->addresses = &host->address;
        connector->address_count = 1;
        try_address(connector);
        return;
    }
    connector->lookup =
        lookup_start(&context->resolvers, context->base, host->name, on_lookup, connector);
}

static void try_next(struct connector *connector)
{
    timer_set_ms(connector->deadline, timeout_ms(connector));
    timer_set_ms(connector->patience,
                 MIN(cap_patience_ms(connector->connection->server), timeout_ms(connector) / 2));
    connector->unheard_since_us = timestamp_monotonic_us();
    if (connector->address_count > 0) {
        try_address(connector);
    } else if (connector->hosts_tried < connector->conninfo.host_count) {
        try_host(connector);
    } else {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "%s", buffer_text(&connector->failures));
        memcpy(error.sqlstate, connector->login_sqlstate, sizeof error.sqlstate);
        connector->connection->server->is_wrong = connector->found_wrong;
        connection_fail(connector->connection,
                        connector->may_help_to_wait ? PG_CLOSED_UNREACHABLE : PG_CLOSED_REFUSED,
                        &error);
    }
}

static void on_deadline(void *argument)
{
    struct connector *connector = argument;
    const char *host = connector->pq ? PQhost(connector->pq) : connector->choice.host.name;
    give_up_address(
        connector, PG_CLOSED_UNREACHABLE,
        arena_format(&connector->conninfo.arena, "%s \"%s\" timed out after %" PRId64 " ms",
                     connector->pq ? "connecting to" : "resolving", host, timeout_ms(connector)));
}

static void on_patience_over(void *argument)
{
    const struct connector *connector = argument;
    cap_set_aside(connector->connection);
}

void connector_start(struct pg_connection *connection)
{
    struct pg_server *server = connection->server;
    struct connector *connector = memory_zeroed(1, sizeof *connector);
    connection->connector = connector;
    connector->connection = connection;
    connector->first_host = server->good_host;
    connector->choice.connection = &connection->options;
    connector->choice.limits = &server->context->limits;
    connector->deadline = timer_new(server->context->base, on_deadline, connector);
    connector->patience = timer_new(server->context->base, on_patience_over, connector);

    struct error error;
    if (conninfo_load(&connector->conninfo, server->conninfo, &error)) {
        try_next(connector);
    } else {
        /* It passed pg_conninfo_check, so something else is amiss: no descriptor left, say. */
        error.code = ERROR_UNAVAILABLE;
        connection_fail(connection, PG_CLOSED_UNREACHABLE, &error);
    }
}

/* Opens a connection: each address of each host in turn, under a deadline of our own, until one
 * turns out to be a writable PostgreSQL that is reached directly. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pg/conninfo.h"
#include "pg/internal.h"
#include "pg/lookup.h"

enum {
    OLDEST_SERVER_VERSION = 140000
};

enum greeting_column {
    GREETING_PID,
    GREETING_STARTED,
    GREETING_ROLE,
    GREETING_SERVER_STARTED,
    GREETING_PATH,
    GREETING_SAFE_PATH,     /* NULL unless the search path needs mending */
    GREETING_COMMITS,       /* synchronous_commit, as the session started */
    GREETING_LOGIN_COMMITS, /* NULL unless a login trigger has made that stronger */
    GREETING_LOGIN_TRIGGER,
};

#define STRENGTH_OF(commits)                                                                       \
    "pg_catalog.strpos(' off local remote_write on remote_apply ', ' ' || " commits " || ' ')"

/* For a role named settle, "$user" is Settle's schema, whose tables would hide the user's own. Only
 * the login role may see the backend's start, so any other is given up for this statement. */
/* clang-format off */
static const char greeting_sql[] =
    "SELECT a.pid, a.backend_start, a.usesysid, pg_catalog.pg_postmaster_start_time(), path,"
    " CASE WHEN who = 'settle' THEN nullif(pg_catalog.array_to_string(ARRAY("
    "  SELECT item FROM pg_catalog.unnest(pg_catalog.string_to_array(path, ',')) item"
    "  WHERE pg_catalog.btrim(item, ' \"') <> '$user'), ','), path) END,"
    " started, CASE WHEN " STRENGTH_OF("commits") " > " STRENGTH_OF("started") " THEN commits END,"
    " pg_catalog.current_setting('event_triggers', true) = 'on' AND EXISTS ("
    "  SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D')"
    " FROM (SELECT current_user AS who, pg_catalog.pg_backend_pid() AS pid,"
    "  pg_catalog.current_setting('search_path') AS path,"
    "  pg_catalog.current_setting('synchronous_commit') AS commits,"
    "  pg_catalog.set_config('synchronous_commit', NULL, true) AS started,"
    "  pg_catalog.set_config('session_authorization', NULL, true),"
    "  pg_catalog.set_config('role', 'none', true)) me, pg_catalog.pg_stat_get_activity(me.pid) a";
/* clang-format on */

static const char pooler_reason[] =
    "this is a connection pooler (such as PgBouncer), through which Settle cannot cancel or fence"
    " its own backends: connect to PostgreSQL directly";
static const char version_reason[] = "the server is too old: Settle needs PostgreSQL 14 or later";

struct dial {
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
    struct event *deadline;
    struct buffer failures;
    bool may_help_to_wait;
    bool found_wrong;
};

static void try_next(struct dial *dial);

static struct pg_context *context_of(const struct dial *dial)
{
    return dial->connection->server->context;
}

static int64_t timeout_ms(const struct dial *dial)
{
    int64_t given_ms = dial->conninfo.connect_timeout_ms;
    return given_ms ? given_ms : context_of(dial)->limits.connect_timeout_ms;
}

static void hang_up(struct dial *dial)
{
    if (dial->socket_event) {
        event_free(dial->socket_event);
        dial->socket_event = NULL;
    }
    lookup_abandon(dial->lookup);
    dial->lookup = NULL;
    PQclear(dial->greeting);
    dial->greeting = NULL;
    PQclear(dial->answer);
    dial->answer = NULL;
    PQfinish(dial->pq);
    dial->pq = NULL;
}

void dial_free(struct dial *dial)
{
    if (!dial) {
        return;
    }
    hang_up(dial);
    event_free(dial->deadline);
    conninfo_free(&dial->conninfo);
    buffer_free(&dial->failures);
    free(dial);
}

static void give_up_address(struct dial *dial, enum pg_closure closure, const char *reason)
{
    buffer_add_format(&dial->failures, "%s%s", dial->failures.length > 0 ? "; " : "", reason);
    dial->may_help_to_wait |= closure == PG_CLOSED_UNREACHABLE;
    hang_up(dial);
    try_next(dial);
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
static void give_up_as_libpq_says(struct dial *dial)
{
    struct error error;
    connection_error(&error, dial->pq);
    read_verbose_message(&error);
    bool unknown_setting = strcmp(error.sqlstate, "42704") == 0;
    if (strstr(error.message, "unsupported startup parameter")) {
        give_up_address(dial, PG_CLOSED_REFUSED, pooler_reason);
    } else if (unknown_setting && strstr(error.message, "client_connection_check_interval")) {
        give_up_address(dial, PG_CLOSED_REFUSED, version_reason);
    } else if (unknown_setting || strcmp(error.sqlstate, "22023") == 0 ||
               strcmp(error.sqlstate, "42601") == 0) {
        give_up_address(dial, PG_CLOSED_REFUSED, error.message);
    } else {
        give_up_address(dial, PG_CLOSED_UNREACHABLE, error.message);
    }
}

/* The event is made anew each time, because libpq may change sockets between two polls. */
static void await_socket(struct dial *dial, short what, event_callback_fn callback)
{
    if (dial->socket_event) {
        event_free(dial->socket_event);
    }
    dial->socket_event =
        event_new(context_of(dial)->base, PQsocket(dial->pq), what, callback, dial);
    event_add(dial->socket_event, NULL);
}

static void succeed(struct dial *dial)
{
    struct pg_connection *connection = dial->connection;
    struct pg_backend backend = {
        .pid = PQbackendPID(dial->pq),
        .started = pg_binary_integer(dial->greeting, 0, GREETING_STARTED),
        .role = (uint32_t)pg_binary_integer(dial->greeting, 0, GREETING_ROLE),
        .server_started = pg_binary_integer(dial->greeting, 0, GREETING_SERVER_STARTED),
    };
    PGconn *pq = dial->pq;
    PQsetErrorVerbosity(pq, PQERRORS_DEFAULT);
    dial->pq = NULL;
    connection->login_trigger = pg_binary_integer(dial->greeting, 0, GREETING_LOGIN_TRIGGER);
    CLEANUP(memory_release)
    char *path = memory_string(PQgetvalue(dial->greeting, 0, GREETING_PATH));
    connection->server->good_host = dial->host;
    connection->server->is_wrong = false;
    connection->dial = NULL;
    dial_free(dial);
    connection_opened(connection, pq, backend, path);
}

/* The synchronous_commit that the session should have started with, or NULL if it has. A pool sees
 * to `off` itself, for each request. */
static const char *better_commits(const struct dial *dial)
{
    if (!PQgetisnull(dial->greeting, 0, GREETING_LOGIN_COMMITS)) {
        return PQgetvalue(dial->greeting, 0, GREETING_LOGIN_COMMITS);
    }
    bool off = strcmp(PQgetvalue(dial->greeting, 0, GREETING_COMMITS), "off") == 0;
    return off && dial->connection->options.class == PG_CLASS_JOB ? "on" : NULL;
}

/* Returns whether the session has a default that will not do, and that was not known before. */
static bool note_corrections(struct dial *dial)
{
    struct conninfo_choice *choice = &dial->choice;
    bool news = false;
    if (!choice->synchronous_commit && better_commits(dial)) {
        choice->synchronous_commit = arena_string(&dial->conninfo.arena, better_commits(dial));
        news = true;
    }
    if (!choice->search_path && !PQgetisnull(dial->greeting, 0, GREETING_SAFE_PATH)) {
        choice->search_path =
            arena_string(&dial->conninfo.arena, PQgetvalue(dial->greeting, 0, GREETING_SAFE_PATH));
        news = true;
    }
    return news;
}

static void on_answer(evutil_socket_t socket, short what, void *argument);

/* A login trigger may have left the session in a role that cannot call the test. */
static void ask_requirement(struct dial *dial)
{
    const struct pg_server *server = dial->connection->server;
    char *value = PQescapeLiteral(dial->pq, server->required, strlen(server->required));
    const char *sql =
        arena_format(&dial->conninfo.arena,
                     "SELECT pg_catalog.set_config('session_authorization', NULL, true),"
                     " pg_catalog.set_config('role', NULL, true); SELECT %s(%s)",
                     server->test, value ? value : "NULL");
    PQfreemem(value);
    if (PQsendQuery(dial->pq, sql)) {
        await_socket(dial, EV_WRITE, on_answer);
    } else {
        give_up_as_libpq_says(dial);
    }
}

/* A database in which the test does not exist, or may not be called, has failed it. */
static void judge_requirement(struct dial *dial)
{
    const PGresult *answer = dial->answer;
    bool answered = PQresultStatus(answer) == PGRES_TUPLES_OK;
    if (answered && *PQgetvalue(answer, 0, 0) == 't') {
        succeed(dial);
    } else if (answered || pg_has_sqlstate(answer, "3F000") ||
               strncmp(pg_sqlstate(answer), "42", 2) == 0) {
        dial->found_wrong = true;
        give_up_address(dial, PG_CLOSED_UNREACHABLE, dial->connection->server->wrong_reason);
    } else {
        give_up_as_libpq_says(dial);
    }
}

static void judge_greeting(struct dial *dial)
{
    const PGresult *greeting = dial->greeting = dial->answer;
    dial->answer = NULL;
    if (PQresultStatus(greeting) != PGRES_TUPLES_OK || PQntuples(greeting) != 1) {
        give_up_as_libpq_says(dial);
    } else if (pg_binary_integer(greeting, 0, GREETING_PID) != PQbackendPID(dial->pq)) {
        give_up_address(dial, PG_CLOSED_REFUSED, pooler_reason);
    } else if (PQserverVersion(dial->pq) < OLDEST_SERVER_VERSION) {
        give_up_address(dial, PG_CLOSED_REFUSED, version_reason);
    } else if (note_corrections(dial)) {
        /* Only a startup setting survives RESET ALL, and these cannot be sent blindly: they would
         * override remote_apply, or the role's own path. So the same address is dialled again. */
        dial->addresses--;
        dial->address_count++;
        hang_up(dial);
        try_next(dial);
    } else if (dial->connection->server->required) {
        ask_requirement(dial);
    } else {
        succeed(dial);
    }
}

static void on_answer(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct dial *dial = argument;
    int unsent = PQflush(dial->pq);
    if (unsent < 0 || !PQconsumeInput(dial->pq)) {
        give_up_as_libpq_says(dial);
        return;
    }
    while (!PQisBusy(dial->pq)) {
        PGresult *result = PQgetResult(dial->pq);
        if (!result) {
            (dial->greeting ? judge_requirement : judge_greeting)(dial);
            return;
        }
        PQclear(dial->answer);
        dial->answer = result;
    }
    await_socket(dial, unsent ? EV_READ | EV_WRITE : EV_READ, on_answer);
}

static void on_handshake(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct dial *dial = argument;
    PostgresPollingStatusType status = PQconnectPoll(dial->pq);
    if (status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING) {
        await_socket(dial, status == PGRES_POLLING_READING ? EV_READ : EV_WRITE, on_handshake);
    } else if (status == PGRES_POLLING_OK && PQsetnonblocking(dial->pq, true) == 0 &&
               PQsendQueryParams(dial->pq, greeting_sql, 0, NULL, NULL, NULL, NULL, true)) {
        await_socket(dial, EV_WRITE, on_answer);
    } else {
        give_up_as_libpq_says(dial);
    }
}

static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context, (void)notice;
}

static void try_address(struct dial *dial)
{
    dial->choice.host.address = *dial->addresses++;
    dial->address_count--;
    CLEANUP(buffer_free) struct buffer text = {0};
    conninfo_write(&text, &dial->conninfo, &dial->choice);
    dial->pq = PQconnectStart(buffer_text(&text));
    if (PQstatus(dial->pq) == CONNECTION_BAD) {
        give_up_as_libpq_says(dial);
        return;
    }
    PQsetNoticeReceiver(dial->pq, ignore_notice, NULL);
    PQsetErrorVerbosity(dial->pq, PQERRORS_VERBOSE);
    await_socket(dial, EV_WRITE, on_handshake);
}

static void on_lookup(void *context, char *const *addresses, size_t count, const char *failure)
{
    struct dial *dial = context;
    struct arena *arena = &dial->conninfo.arena;
    dial->lookup = NULL;
    if (count == 0) {
        give_up_address(
            dial, PG_CLOSED_UNREACHABLE,
            arena_format(arena, "cannot resolve \"%s\": %s", dial->choice.host.name, failure));
        return;
    }
    dial->addresses = arena_array(arena, count, sizeof *dial->addresses);
    dial->address_count = count;
    for (size_t i = 0; i < count; i++) {
        dial->addresses[i] = arena_string(arena, addresses[i]);
    }
    try_next(dial);
}

static void try_host(struct dial *dial)
{
    struct pg_context *context = context_of(dial);
    dial->host = (dial->first_host + dial->hosts_tried++) % dial->conninfo.host_count;
    struct host *host = &dial->conninfo.hosts[dial->host];
    dial->choice.host = *host;
    dial->choice.synchronous_commit = NULL;
    if (!host_needs_lookup(host)) {
        dial->addresses = &host->address;
        dial->address_count = 1;
        try_address(dial);
        return;
    }
    if (!context->resolver) {
        context->resolver = worker_new(context->base);
    }
    dial->lookup = lookup_start(context->resolver, host->name, on_lookup, dial);
}

static void try_next(struct dial *dial)
{
    pg_timer_set(dial->deadline, timeout_ms(dial));
    if (dial->address_count > 0) {
        try_address(dial);
    } else if (dial->hosts_tried < dial->conninfo.host_count) {
        try_host(dial);
    } else {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "%s", buffer_text(&dial->failures));
        dial->connection->server->is_wrong = dial->found_wrong;
        connection_fail(dial->connection,
                        dial->may_help_to_wait ? PG_CLOSED_UNREACHABLE : PG_CLOSED_REFUSED, &error);
    }
}

static void on_deadline(evutil_socket_t socket, short what, void *argument)
{
    (void)socket, (void)what;
    struct dial *dial = argument;
    const char *host = dial->pq ? PQhost(dial->pq) : dial->choice.host.name;
    give_up_address(dial, PG_CLOSED_UNREACHABLE,
                    arena_format(&dial->conninfo.arena, "%s \"%s\" timed out after %" PRId64 " ms",
                                 dial->pq ? "connecting to" : "resolving", host, timeout_ms(dial)));
}

void dial_start(struct pg_connection *connection)
{
    struct pg_server *server = connection->server;
    struct dial *dial = memory_zeroed(1, sizeof *dial);
    connection->dial = dial;
    dial->connection = connection;
    dial->first_host = server->good_host;
    dial->choice.connection = &connection->options;
    dial->choice.limits = &server->context->limits;
    dial->deadline = evtimer_new(server->context->base, on_deadline, dial);

    struct error error;
    if (conninfo_load(&dial->conninfo, server->conninfo, &error)) {
        try_next(dial);
    } else {
        /* It passed pg_conninfo_check, so something else is amiss: no descriptor left, say. */
        error.code = ERROR_UNAVAILABLE;
        connection_fail(connection, PG_CLOSED_UNREACHABLE, &error);
    }
}

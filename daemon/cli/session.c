#include "cli/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/memory.h"
#include "base/timestamp.h"
#include "cli/output.h"
#include "json/write.h"

enum {
    PATIENCE_MS = 30000,
    /* A daemon that was never reached is more often a wrong path than a restart. */
    FIRST_CONTACT_MS = 1000,
    SILENCE_MS = 30000, /* after which a daemon that owes an answer counts as out of reach */
    SILENCE_CHECK_MS = 1000,
    BACKOFF_FIRST_MS = 20,
    BACKOFF_MAX_MS = 500,
    /* timeout(1) signals its child and then its process group: that is one request, not two. */
    ECHO_MS = 200,
};

enum attempt {
    ATTEMPT_ANSWERED,
    ATTEMPT_FAILED,
    ATTEMPT_AGAIN,
};

struct session session_open(const struct args *args, bool patient)
{
    const char *socket = args_text(args, "socket");
    return (struct session){
        .args = args,
        .socket = socket ? socket : settle_default_socket(),
        .patience_ms = args_number(args, "reconnect-for", patient ? PATIENCE_MS : 0),
        .signal_fd = -1,
    };
}

static void disconnect(struct session *session)
{
    settle_close(session->client);
    session->client = NULL;
}

void session_close(struct session *session)
{
    say_status_clear();
    disconnect(session);
    if (session->signal_fd >= 0) {
        close(session->signal_fd);
    }
    arena_free(&session->arena);
}

void session_catch_signals(struct session *session, enum interrupt interrupt)
{
    sigset_t signals;
    struct sigaction hangup;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* Under nohup the user has asked that a hangup change nothing. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    session->interrupt = interrupt;
    session->signal_fd = signalfd(session->signal_fd, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (session->signal_fd >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    /* Ctrl-C also ends a `| tee`, and the abort must go out all the same. */
    signal(SIGPIPE, SIG_IGN);
}

static void read_signals(struct session *session)
{
    struct signalfd_siginfo info;
    while (read(session->signal_fd, &info, sizeof info) == sizeof info) {
        int64_t now_us = timestamp_monotonic_us();
        bool aborts = info.ssi_signo != SIGHUP && session->interrupt == INTERRUPT_ABORTS;
        if (aborts && session->abort_asked_at_us == 0) {
            session->abort_asked_at_us = now_us;
            say("interrupted: aborting the group. Interrupt again to leave without the outcome.");
        } else if (!aborts || now_us - session->abort_asked_at_us > ECHO_MS * US_PER_MS) {
            session->leaving = true;
        }
    }
}

static bool poll_with_signals(struct session *session, int fd, short events, int timeout_ms)
{
    struct pollfd watched[] = {{fd, events, 0}, {session->signal_fd, POLLIN, 0}};
    if (poll(watched, COUNT_OF(watched), timeout_ms) > 0 && watched[1].revents) {
        read_signals(session);
    }
    return watched[0].revents != 0;
}

bool session_pause(struct session *session, int fd, int timeout_ms)
{
    return poll_with_signals(session, fd, POLLIN, timeout_ms);
}

static void step(struct session *session, int timeout_ms)
{
    settle_client *client = session->client;
    if (poll_with_signals(session, settle_fd(client), settle_poll_events(client), timeout_ms)) {
        settle_step(client);
    }
}

settle_reply *session_next_event(struct session *session)
{
    settle_reply *event;
    while (!(event = settle_next(session->client)) && !session->leaving) {
        if (settle_poll_events(session->client) == 0) {
            disconnect(session);
            break;
        }
        step(session, -1);
    }
    return event;
}

static bool gives_up(struct session *session, const struct call *call)
{
    if (session->leaving || (call->yields && session->abort_asked_at_us != 0)) {
        error_set(&session->error, ERROR_UNAVAILABLE, "interrupted");
        return true;
    }
    return false;
}

/* NULL if the call is given up or the daemon stays silent. */
static settle_reply *await_reply(struct session *session, const struct call *call, int64_t id)
{
    int64_t deadline_us = timestamp_monotonic_us() + (call->takes_ms + SILENCE_MS) * US_PER_MS;
    for (;;) {
        settle_reply *reply = settle_next(session->client);
        if (reply && settle_reply_id(reply) == id) {
            return reply;
        }
        if (reply) {
            settle_reply_free(reply);
            continue;
        }
        if (gives_up(session, call)) {
            return NULL;
        }
        step(session, SILENCE_CHECK_MS);
        if (!call->unbounded && timestamp_monotonic_us() > deadline_us &&
            !session_pause(session, settle_fd(session->client), 0)) {
            error_set(&session->error, ERROR_UNAVAILABLE, "the daemon at %s does not answer",
                      session->socket);
            disconnect(session);
            return NULL;
        }
    }
}

static enum attempt read_failure(struct session *session, const settle_reply *reply)
{
    const char *name = settle_reply_error_code(reply);
    enum error_code code;
    if (strcmp(name, "disconnected") == 0) {
        code = ERROR_UNAVAILABLE;
        disconnect(session);
    } else if (!error_code_parse(name, &code)) {
        code = ERROR_INTERNAL;
    }
    error_set(&session->error, code, "%s", settle_reply_error_message(reply));
    session->maybe_sent |= code == ERROR_UNAVAILABLE || code == ERROR_INTERNAL;
    return code == ERROR_UNAVAILABLE || code == ERROR_OVERLOADED ? ATTEMPT_AGAIN : ATTEMPT_FAILED;
}

static enum attempt try_once(struct session *session, const struct call *call, struct json *result)
{
    if (!session->client && !(session->client = settle_connect(session->socket))) {
        int cause = errno;
        error_set(&session->error, ERROR_UNAVAILABLE, "cannot reach the daemon at %s: %s",
                  session->socket, strerror(cause));
        return cause == EACCES || cause == ENAMETOOLONG ? ATTEMPT_FAILED : ATTEMPT_AGAIN;
    }
    session->reached = true;
    settle_reply *reply =
        await_reply(session, call, settle_send(session->client, call->method, call->params));
    if (!reply) {
        session->maybe_sent = true;
        return session->client ? ATTEMPT_FAILED : ATTEMPT_AGAIN;
    }
    enum attempt outcome = ATTEMPT_ANSWERED;
    if (settle_reply_error_code(reply)) {
        outcome = read_failure(session, reply);
    } else {
        struct arena *arena = call->arena ? call->arena : &session->arena;
        *result = json_trusted(arena_string(arena, settle_reply_result(reply)));
    }
    settle_reply_free(reply);
    return outcome;
}

static int64_t patience_us(const struct session *session)
{
    bool brief = !session->reached && !args_has(session->args, "reconnect-for") &&
                 session->patience_ms > FIRST_CONTACT_MS;
    return (brief ? FIRST_CONTACT_MS : session->patience_ms) * US_PER_MS;
}

bool session_perform(struct session *session, struct call call, struct json *result)
{
    int64_t failing_since_us = 0;
    int64_t backoff_ms = 0;
    bool told = false;
    session->maybe_sent = false;
    while (!gives_up(session, &call)) {
        enum attempt outcome = try_once(session, &call, result);
        if (outcome != ATTEMPT_AGAIN) {
            return outcome == ATTEMPT_ANSWERED;
        }
        int64_t now_us = timestamp_monotonic_us();
        failing_since_us = failing_since_us ? failing_since_us : now_us;
        if (now_us - failing_since_us >= patience_us(session)) {
            return false;
        }
        if (!told && (session->reached || args_has(session->args, "reconnect-for"))) {
            say("%s; trying again for up to %s", session->error.message,
                elapsed_text(&session->arena, patience_us(session)));
            told = true;
        }
        backoff_ms = backoff_next_ms(backoff_ms, BACKOFF_FIRST_MS, BACKOFF_MAX_MS);
        session_pause(session, -1, (int)backoff_ms);
        if (call.starts_work && !session->maybe_sent && session->abort_asked_at_us != 0) {
            session->leaving = true;
        }
    }
    return false;
}

struct buffer session_params(const char *key)
{
    struct buffer params = {0};
    json_begin_object(&params, NULL);
    if (key) {
        json_put_string(&params, "key", key);
    }
    return params;
}

bool session_call(struct session *session, const char *method, struct buffer *params,
                  struct json *result)
{
    json_end_object(params);
    return session_perform(session, (struct call){method, params->data}, result);
}

void session_print(struct session *session, struct json answer, answer_printer *print)
{
    if (args_has(session->args, "json")) {
        print_json(answer);
    } else {
        print(session, answer);
    }
}

enum exit_code session_show(struct session *session, const char *method, struct buffer *params,
                            answer_printer *print)
{
    struct json answer;
    if (!session_call(session, method, params, &answer)) {
        return session_fail(session);
    }
    session_print(session, answer, print);
    return EXIT_OK;
}

enum exit_code session_fail(struct session *session)
{
    say("%s", session->error.message);
    if (!session->reached) {
        say_more("Is settled running? --socket or SETTLE_SOCKET names another socket.");
    }
    switch (session->error.code) {
    case ERROR_KEY_CONFLICT:
        return EXIT_KEY_CONFLICT;
    case ERROR_UNAVAILABLE:
    case ERROR_OVERLOADED:
    case ERROR_INTERNAL:
        return EXIT_UNKNOWN;
    default:
        /* The refusal is of the second copy; the first may have been carried out. */
        return session->maybe_sent ? EXIT_UNKNOWN : EXIT_USAGE;
    }
}

enum exit_code refuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say_v(format, values);
    va_end(values);
    return EXIT_USAGE;
}

const char *session_command(struct session *session, const char *verb, const char *key)
{
    struct arena *arena = &session->arena;
    const char *socket = "";
    if (args_has(session->args, "socket")) {
        socket = arena_format(arena, " --socket %s", shell_word(arena, session->socket));
    }
    return arena_format(arena, "settle %s%s %s%s", verb, socket, key[0] == '-' ? "-- " : "",
                        shell_word(arena, key));
}

#include "cli/base/cli.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/invariant.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "bridge/words.h"
#include "cli/base/database_flag.h"
#include "cli/base/open_keys.h"
#include "cli/base/output.h"
#include "json/write.h"

enum {
    RECONNECT_FOR_MS = 30000,
    /* A daemon that was never reached is more often a wrong path than a restart. */
    FIRST_CONTACT_MS = 1000,
    SILENCE_MS = 30000, /* after which a daemon that owes an answer counts as out of reach */
    SILENCE_CHECK_MS = 1000,
    BACKOFF_FIRST_MS = 20,
    BACKOFF_MAX_MS = 500,
    /* timeout(1) signals its child and then its process group: that is one request, not two. */
    SAME_INTERRUPT_MS = 200,
};

enum try_result {
    TRY_ANSWERED,
    TRY_FAILED,
    TRY_AGAIN,
};

struct cli cli_open(const char *command, const struct args *args, bool reconnects)
{
    const char *socket = args_text(args, "socket");
    return (struct cli){
        .command = command,
        .args = args,
        .socket = socket ? socket : settle_default_socket(),
        .daemon = {args_text(args, "database"), database_flag_sets_up(command, args),
                   args_number(args, "concurrency", 0)},
        .reconnect_for_ms = args_number(args, "reconnect-for", reconnects ? RECONNECT_FOR_MS : 0),
        .signal_fd = -1,
    };
}

bool cli_choose_daemon(struct cli *cli)
{
    return remote_read(&cli->remote, cli->args, &cli->arena, &cli->error) &&
           (!cli->remote.url || (cli->client = remote_start(&cli->remote, &cli->error)));
}

/* A private daemon has no other client, so it goes too. Returns its status as waitpid does. */
static int disconnect(struct cli *cli)
{
    settle_close(cli->client);
    cli->client = NULL;
    remote_stop(&cli->remote);
    return private_daemon_stop(&cli->daemon);
}

void cli_close(struct cli *cli)
{
    say_status_clear();
    disconnect(cli);
    if (cli->signal_fd >= 0) {
        close(cli->signal_fd);
    }
    open_keys_free(cli->open_keys);
    arena_free(&cli->arena);
}

void cli_catch_interrupts(struct cli *cli, enum interrupt interrupt)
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
    cli->interrupt = interrupt;
    cli->signal_fd = signalfd(cli->signal_fd, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (cli->signal_fd >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    /* Ctrl-C also ends a `| tee`, and the abort must go out all the same. */
    signal(SIGPIPE, SIG_IGN);
}

static void set_stage(struct cli *cli, enum interrupt_stage stage)
{
    INVARIANT(stage >= cli->stage);
    cli->stage = stage;
}

void cli_leave(struct cli *cli)
{
    set_stage(cli, cli_wants_abort(cli) ? STAGE_ABORT_LEAVING : STAGE_LEAVING);
}

void cli_forgo_abort(struct cli *cli)
{
    cli->interrupt = INTERRUPT_LEAVES;
    if (cli_wants_abort(cli)) {
        set_stage(cli, STAGE_LEAVING);
    }
}

static void read_signals(struct cli *cli)
{
    struct signalfd_siginfo info;
    while (read(cli->signal_fd, &info, sizeof info) == sizeof info) {
        int64_t now_us = timestamp_monotonic_us();
        bool aborts = info.ssi_signo != SIGHUP && cli->interrupt == INTERRUPT_ABORTS;
        if (aborts && cli->stage == STAGE_UNINTERRUPTED) {
            set_stage(cli, STAGE_ABORTING);
            cli->abort_asked_at_us = now_us;
            say("interrupted: aborting the group. Interrupt again to leave without the outcome.");
        } else if (!aborts || now_us - cli->abort_asked_at_us > SAME_INTERRUPT_MS * US_PER_MS) {
            cli_leave(cli);
        }
    }
}

static bool poll_with_signals(struct cli *cli, int fd, short events, int timeout_ms)
{
    struct pollfd watched[] = {{fd, events, 0}, {cli->signal_fd, POLLIN, 0}};
    if (poll(watched, COUNT_OF(watched), timeout_ms) > 0 && watched[1].revents) {
        read_signals(cli);
    }
    return watched[0].revents != 0;
}

bool cli_sleep(struct cli *cli, int fd, int timeout_ms)
{
    return poll_with_signals(cli, fd, POLLIN, timeout_ms);
}

/* Whether any bytes moved. */
static bool exchange(struct cli *cli, int timeout_ms)
{
    settle_client *client = cli->client;
    bool ready = poll_with_signals(cli, settle_fd(client), settle_poll_events(client), timeout_ms);
    if (ready) {
        settle_step(client);
    }
    return ready;
}

settle_reply *cli_next_event(struct cli *cli)
{
    settle_reply *event;
    while (!(event = settle_next(cli->client)) && !cli_is_leaving(cli)) {
        if (settle_poll_events(cli->client) == 0) {
            disconnect(cli);
            break;
        }
        exchange(cli, -1);
    }
    return event;
}

static bool gives_up(struct cli *cli, const struct call *call)
{
    if (cli_is_leaving(cli) || (call->ends_on_abort && cli_wants_abort(cli))) {
        error_set(&cli->error, ERROR_UNAVAILABLE, "interrupted");
        return true;
    }
    return false;
}

/* NULL if the call is given up or the daemon stays silent. */
static settle_reply *await_reply(struct cli *cli, const struct call *call, int64_t id)
{
    int64_t deadline_us = timestamp_monotonic_us() + (call->wait_ms + SILENCE_MS) * US_PER_MS;
    for (;;) {
        settle_reply *reply = settle_next(cli->client);
        if (reply && settle_reply_id(reply) == id) {
            return reply;
        }
        if (reply) {
            settle_reply_free(reply);
            continue;
        }
        if (gives_up(cli, call)) {
            return NULL;
        }
        if (exchange(cli, SILENCE_CHECK_MS)) {
            deadline_us = MAX(deadline_us, timestamp_monotonic_us() + SILENCE_MS * US_PER_MS);
        }
        if (!call->unbounded && timestamp_monotonic_us() > deadline_us &&
            !cli_sleep(cli, settle_fd(cli->client), 0)) {
            error_set(&cli->error, ERROR_UNAVAILABLE, "%s does not answer",
                      cli_is_private(cli)
                          ? "the private daemon"
                          : arena_format(&cli->arena, "the daemon at %s", cli_address(cli)));
            disconnect(cli);
            return NULL;
        }
    }
}

static enum try_result read_failure(struct cli *cli, const settle_reply *reply)
{
    const char *name = settle_reply_error_code(reply);
    enum error_code code;
    const char *message = settle_reply_error_message(reply);
    if (strcmp(name, "disconnected") == 0) {
        int status = disconnect(cli);
        code = ERROR_UNAVAILABLE;
        if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_USAGE) {
            code = ERROR_INVALID;
            message = "the private daemon did not start";
        } else if (cli_is_private(cli)) {
            message = arena_format(&cli->arena, "the private daemon has ended (%s)",
                                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Exited");
        }
    } else if (!error_code_parse(name, &code)) {
        code = ERROR_INTERNAL;
    }
    error_set(&cli->error, code, "%s", message);
    return code == ERROR_UNAVAILABLE || code == ERROR_OVERLOADED ? TRY_AGAIN : TRY_FAILED;
}

static enum try_result connect_to_socket(struct cli *cli)
{
    if ((cli->client = settle_connect(cli->socket))) {
        return TRY_ANSWERED;
    }
    int cause = errno;
    error_set(&cli->error, ERROR_UNAVAILABLE, "cannot reach the daemon at %s: %s", cli->socket,
              strerror(cause));
    return cause == EACCES || cause == ENAMETOOLONG ? TRY_FAILED : TRY_AGAIN;
}

static enum try_result connect_to_url(struct cli *cli)
{
    return (cli->client = remote_start(&cli->remote, &cli->error)) ? TRY_ANSWERED : TRY_FAILED;
}

/* The daemon answers `info` once it has joined its database or has failed to. The call is not sent
 * before that, so a failure to start leaves no doubt about it. */
static enum try_result start_private_daemon(struct cli *cli, const struct call *call)
{
    if (!(cli->client = private_daemon_start(&cli->daemon, &cli->error))) {
        return TRY_FAILED;
    }
    struct call info = {"info", .ends_on_abort =
                                    call->ends_on_abort || (call->starts_work && !cli->maybe_sent)};
    settle_reply *reply = await_reply(cli, &info, settle_send(cli->client, info.method, NULL));
    enum try_result tried = cli->client ? TRY_FAILED : TRY_AGAIN;
    if (reply) {
        /* Where Settle has never run, the call itself says so if that matters to it. */
        const char *code = settle_reply_error_code(reply);
        tried = code && strcmp(code, "not_found") != 0 ? read_failure(cli, reply) : TRY_ANSWERED;
    }
    if (tried == TRY_ANSWERED) {
        cli->shown_conninfo =
            arena_string(&cli->arena, settle_reply_get(reply, "database.conninfo"));
        open_keys_send(cli->open_keys, cli->client);
    } else {
        disconnect(cli);
    }
    settle_reply_free(reply);
    return tried;
}

/* A call that was given up, or met silence. */
static enum try_result read_no_reply(struct cli *cli)
{
    bool left = !cli->remote.url || !cli->client || remote_drop_call(cli->client);
    cli->reached |= left;
    cli->maybe_sent |= left;
    return cli->client ? TRY_FAILED : TRY_AGAIN;
}

/* Over HTTP, only the reply to a call shows that no connection was made. */
static bool read_unsent(struct cli *cli, const settle_reply *reply, enum try_result *tried)
{
    const char *code = settle_reply_error_code(reply);
    bool untrusted = text_equal(code, BRIDGE_UNTRUSTED);
    if (!untrusted && !text_equal(code, BRIDGE_UNREACHED)) {
        return false;
    }
    error_set(&cli->error, ERROR_UNAVAILABLE, "%s", settle_reply_error_message(reply));
    cli->remote.untrusted = untrusted;
    *tried = untrusted ? TRY_FAILED : TRY_AGAIN;
    return true;
}

static enum try_result try_once(struct cli *cli, const struct call *call, struct json *result)
{
    if (!cli->client) {
        enum try_result connected = cli_is_private(cli) ? start_private_daemon(cli, call)
                                    : cli->remote.url   ? connect_to_url(cli)
                                                        : connect_to_socket(cli);
        if (connected != TRY_ANSWERED) {
            return connected;
        }
    }
    settle_reply *reply =
        await_reply(cli, call, settle_send(cli->client, call->method, call->params));
    if (!reply) {
        return read_no_reply(cli);
    }
    enum try_result tried = TRY_ANSWERED;
    if (read_unsent(cli, reply, &tried)) {
        settle_reply_free(reply);
        return tried;
    }
    cli->reached = true;
    if (settle_reply_error_code(reply)) {
        tried = read_failure(cli, reply);
        cli->maybe_sent |=
            cli->error.code == ERROR_UNAVAILABLE || cli->error.code == ERROR_INTERNAL;
    } else {
        struct arena *arena = call->arena ? call->arena : &cli->arena;
        *result = json_trusted(arena_string(arena, settle_reply_result(reply)));
        if (cli_is_private(cli)) {
            open_keys_note(&cli->open_keys, call->method, *result);
        }
    }
    settle_reply_free(reply);
    return tried;
}

static int64_t reconnect_for_us(const struct cli *cli)
{
    bool brief = !cli->reached && !args_has(cli->args, "reconnect-for") &&
                 cli->reconnect_for_ms > FIRST_CONTACT_MS;
    return (brief ? FIRST_CONTACT_MS : cli->reconnect_for_ms) * US_PER_MS;
}

bool cli_perform(struct cli *cli, struct call call, struct json *result)
{
    int64_t began_us = timestamp_monotonic_us();
    /* A private daemon's first try may take a whole connect_timeout, which counts. */
    int64_t failing_since_us = cli_is_private(cli) && !cli->reached ? began_us : 0;
    int64_t backoff_ms = 0;
    bool told = false;
    cli->maybe_sent = false;
    while (!gives_up(cli, &call)) {
        enum try_result tried = try_once(cli, &call, result);
        if (tried != TRY_AGAIN || (call.once && cli->maybe_sent)) {
            return tried == TRY_ANSWERED;
        }
        int64_t now_us = timestamp_monotonic_us();
        if (!failing_since_us) {
            failing_since_us = cli->reached ? now_us : began_us;
        }
        if (now_us - failing_since_us >= reconnect_for_us(cli)) {
            return false;
        }
        if (!told && (cli->reached || args_has(cli->args, "reconnect-for"))) {
            say("%s; trying again for up to %s", cli->error.message,
                elapsed_text(&cli->arena, reconnect_for_us(cli)));
            told = true;
        }
        backoff_ms = backoff_next_ms(backoff_ms, BACKOFF_FIRST_MS, BACKOFF_MAX_MS);
        cli_sleep(cli, -1, (int)backoff_ms);
        if (call.starts_work && !cli->maybe_sent && cli_wants_abort(cli)) {
            cli_leave(cli);
        }
    }
    return false;
}

struct buffer cli_params(const char *key)
{
    struct buffer params = {0};
    json_begin_object(&params, NULL);
    if (key) {
        json_put_string(&params, "key", key);
    }
    return params;
}

bool cli_call(struct cli *cli, const char *method, struct buffer *params, struct json *result)
{
    json_end_object(params);
    return cli_perform(cli, (struct call){method, params->data}, result);
}

void cli_print(struct cli *cli, struct json answer, answer_printer *print)
{
    if (args_has(cli->args, "json")) {
        print_json(answer);
    } else {
        print(cli, answer);
    }
}

enum exit_code cli_show(struct cli *cli, const char *method, struct buffer *params,
                        answer_printer *print)
{
    struct json answer;
    if (!cli_call(cli, method, params, &answer)) {
        return cli_fail(cli);
    }
    cli_print(cli, answer, print);
    return EXIT_OK;
}

enum exit_code cli_fail(struct cli *cli)
{
    say("%s", cli->error.message);
    if (cli->remote.untrusted) {
        say_more("It must be made out to the URL's host, by an authority that this machine trusts "
                 "or that --ca-file names.");
    } else if (!cli->reached && cli->remote.url) {
        say_more("Is settled running, with `listen` set? --url or SETTLE_URL names another URL.");
    } else if (!cli->reached && !cli_is_private(cli)) {
        say_more("Is settled running? --socket or SETTLE_SOCKET names another socket.");
        say_more(
            "Or do without a daemon: add --database CONNINFO, such as --database dbname=shop.");
    }
    switch (cli->error.code) {
    case ERROR_KEY_CONFLICT:
        return EXIT_KEY_CONFLICT;
    case ERROR_UNAVAILABLE:
    case ERROR_OVERLOADED:
    case ERROR_INTERNAL:
        return EXIT_UNKNOWN;
    default:
        /* If the call was sent twice, the first copy may have been carried out. */
        return cli->maybe_sent ? EXIT_UNKNOWN : EXIT_USAGE;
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

const char *cli_command_text(struct cli *cli, const char *verb, const char *key)
{
    struct arena *arena = &cli->arena;
    const char *flags = remote_flags_text(arena, cli->args);
    if (args_has(cli->args, "socket")) {
        flags = arena_format(arena, " --socket %s", shell_word(arena, cli->socket));
    } else if (cli_is_private(cli)) {
        flags = arena_format(arena, " --database %s",
                             database_flag_word(arena, cli->daemon.conninfo, cli->shown_conninfo));
    }
    return arena_format(arena, "settle %s%s %s%s", verb, flags, key[0] == '-' ? "-- " : "",
                        shell_word(arena, key));
}

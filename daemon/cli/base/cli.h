/* One run of the `settle` command: its arguments, its connection to the daemon, and the interrupts
 * that arrive meanwhile. A call is sent again after a failure that makes that safe. The struct owns
 * the connection, and its arena holds whatever lasts as long as the command. */
#pragma once

#include "cli/base/args.h"
#include "cli/base/private_daemon.h"
#include "cli/base/remote.h"
#include "client/settle.h"
#include "json/read.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_NO_EFFECT = 1,
    EXIT_DISCREPANCY = 1, /* from reconcile */
    EXIT_USAGE = 2,
    EXIT_EFFECT_REMAINS = 3,
    EXIT_KEY_CONFLICT = 4,
    EXIT_UNKNOWN = 5,
    EXIT_INCOMPLETE = 6, /* all else went well, but --format did not print every row */
};

/* What Ctrl-C and SIGTERM ask for. SIGHUP, and Ctrl-C once more, always ask to leave. */
enum interrupt {
    INTERRUPT_LEAVES,
    INTERRUPT_ABORTS
};

/* How far interrupts have taken the command. It only goes down this list, and may skip. */
enum interrupt_stage {
    STAGE_UNINTERRUPTED,
    STAGE_ABORTING,      /* the group is to be aborted, and its outcome awaited */
    STAGE_ABORT_LEAVING, /* after that, the command is to end without the outcome */
    STAGE_LEAVING,       /* it is to end without the outcome, and owes no abort */
};

struct cli {
    const char *command; /* its name */
    const struct args *args;
    struct arena arena;
    const char *socket;
    struct remote remote;
    struct private_daemon daemon;
    const char
        *shown_conninfo; /* the private daemon's, without a password; NULL until it answers */
    struct open_key *open_keys; /* its own groups that are not known to have settled */
    settle_client *client;      /* NULL while not connected */
    int64_t reconnect_for_ms;
    bool reached;    /* a connection was made at some time */
    bool maybe_sent; /* some copy of the last call may have been carried out unanswered */
    int signal_fd;   /* -1 until signals are caught */
    enum interrupt interrupt;
    enum interrupt_stage stage;
    int64_t abort_asked_at_us;
    struct error error; /* why the last call failed */
};

struct call {
    const char *method;
    const char *params;
    struct arena *arena; /* for the result; NULL: it lasts as long as the command */
    int64_t wait_ms;     /* how long the daemon was told that it may take */
    bool unbounded;      /* it may take any time */
    bool ends_on_abort;  /* give it up as soon as an abort is asked for */
    bool starts_work;    /* an interrupt drops it unless it may have got through */
    bool once; /* a second copy could do more, so none is sent if the first may have arrived */
};

struct cli cli_open(const char *command, const struct args *args, bool reconnects);
/* Decides between the socket and a URL, and checks all that goes with the URL. */
bool cli_choose_daemon(struct cli *cli);
void cli_close(struct cli *cli);
void cli_catch_interrupts(struct cli *cli, enum interrupt interrupt);
/* Has the command end without the outcome. An abort that was asked for stays owed. */
void cli_leave(struct cli *cli);
/* From now on an interrupt only ends the command, as does one that has come already. */
void cli_forgo_abort(struct cli *cli);

/* Whether --database is given, so that the daemon ends with the command. */
static inline bool cli_is_private(const struct cli *cli)
{
    return cli->daemon.conninfo != NULL;
}

/* The daemon's URL or socket. */
static inline const char *cli_address(const struct cli *cli)
{
    return cli->remote.url ? cli->remote.url : cli->socket;
}

static inline bool cli_is_leaving(const struct cli *cli)
{
    return cli->stage >= STAGE_ABORT_LEAVING;
}

static inline bool cli_wants_abort(const struct cli *cli)
{
    return cli->stage == STAGE_ABORTING || cli->stage == STAGE_ABORT_LEAVING;
}

/* Sends the call, and sends it again for a while if the daemon or its database is out of reach. */
bool cli_perform(struct cli *cli, struct call call, struct json *result);
/* Begins the parameters of a call: a JSON object with the member `key`, unless that is NULL. */
struct buffer cli_params(const char *key);
/* Ends the object begun in `params`, and makes a call that has no other fields. */
bool cli_call(struct cli *cli, const char *method, struct buffer *params, struct json *result);

typedef void answer_printer(struct cli *cli, struct json answer);

/* Prints the answer as it is under --json, and otherwise with `print`. */
void cli_print(struct cli *cli, struct json answer, answer_printer *print);
/* cli_call, then cli_print or cli_fail. */
enum exit_code cli_show(struct cli *cli, const char *method, struct buffer *params,
                        answer_printer *print);

/* The next event, which the caller frees; NULL after an interrupt or a lost connection. */
settle_reply *cli_next_event(struct cli *cli);
/* Waits until the time is up, a signal comes or `fd` (unless -1) is readable; true for the last. */
bool cli_sleep(struct cli *cli, int fd, int timeout_ms);

/* Says why the last call failed, and returns the exit code for that. */
enum exit_code cli_fail(struct cli *cli);
/* Says what is wrong with the usage or the input. */
enum exit_code refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* `settle VERB KEY` as it would be typed, with this command's socket, URL or database. */
const char *cli_command_text(struct cli *cli, const char *verb, const char *key);

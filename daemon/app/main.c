/* settled: reads the flags and the configuration, prepares the process and runs the daemon. */
#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "app/app.h"
#include "app/logger.h"
#include "app/private.h"
#include "app/service.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    EXIT_USAGE = 2
};

enum action {
    ACTION_SERVE,
    ACTION_CHECK,
    ACTION_DEFAULTS,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_BAD_USAGE,
};

static const char help[] =
    "Usage: settled [OPTION...]\n"
    "Runs groups of SQL jobs on PostgreSQL, each effect at most once.\n"
    "\n"
    "  --config FILE        read settings from FILE; without it no file is read\n"
    "  --database CONNINFO  the home database (default: libpq's environment)\n"
    "  --socket PATH        listen here (default: /run/settle/settle.sock)\n"
    "  --connections N      connections that run jobs on each target (default: 16)\n"
    "  --private MODE       how `settle --database` starts it; not for use by hand\n"
    "  --check              check the configuration and exit; connects to nothing\n"
    "  --defaults           print every setting with its default and exit\n"
    "  --help               print this and exit\n"
    "  --version            print the version and exit\n"
    "\n"
    "Flags override the file. SIGHUP reloads it. SIGTERM or SIGINT lets running jobs\n"
    "finish for drain_timeout and then stops; a second one stops sooner.\n"
    "\n"
    "Example:\n"
    "  settled --database 'dbname=shop' --socket /tmp/settle.sock\n";

static enum action read_flags(int argc, char **argv, struct config_source *source)
{
    int action = ACTION_SERVE;
    const struct option flags[] = {
        {"config", required_argument},
        {"database", required_argument},
        {"socket", required_argument},
        {"connections", required_argument},
        {"private", required_argument},
        {"check", no_argument, &action, ACTION_CHECK},
        {"defaults", no_argument, &action, ACTION_DEFAULTS},
        {"help", no_argument, &action, ACTION_HELP},
        {"version", no_argument, &action, ACTION_VERSION},
        {0},
    };
    const char **values[] = {&source->path, &source->database, &source->socket,
                             &source->connections, &source->private_mode};
    int index = 0;

    for (int found; (found = getopt_long(argc, argv, "h", flags, &index)) != -1;) {
        if (found != 0) {
            return found == 'h' ? ACTION_HELP : ACTION_BAD_USAGE;
        }
        if ((size_t)index < COUNT_OF(values)) {
            *values[index] = optarg;
        }
    }
    /* The argument is not shown, as it is likely to be the rest of a conninfo. */
    if (optind < argc) {
        fputs("settled: takes only options; put a value with spaces in quotes\n", stderr);
        return ACTION_BAD_USAGE;
    }
    return (enum action)action;
}

static int fail(const struct error *error)
{
    CLEANUP(buffer_free) struct buffer message = {0};

    text_add_printable(&message, error->message, strlen(error->message));
    fprintf(stderr, "settled: %s\n", buffer_text(&message));
    return EXIT_FAILURE;
}

static void prepare_process(void)
{
    struct rlimit files;

    /* Left alone, glibc raises both thresholds to the size of the largest block freed so far, and
     * from then on keeps the memory of big messages. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    mallopt(M_TRIM_THRESHOLD, 1024 * 1024);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
}

static int serve(const struct config_source *source, struct config *config)
{
    struct error error;

    if (!service_take_socket(&config->endpoints.socket.activated_fd, &error) ||
        !service_take_passwords(&error)) {
        return fail(&error);
    }
    prepare_process();
    logger_start(config->engine.is_private);
    int status = app_run(source, config);
    logger_stop();
    return status;
}

static int run(const struct config_source *source, enum action action)
{
    struct error error;
    struct config *config = config_load(source, &error);
    int status = EXIT_SUCCESS;

    if (config == NULL) {
        return fail(&error);
    }
    if (config->tls_failure != NULL) {
        error_set(&error, ERROR_INVALID, "%s", config->tls_failure);
        status = fail(&error);
    } else if (action == ACTION_CHECK) {
        fputs(buffer_text(&config->warnings), stderr);
        printf("The configuration is valid. Targets: %zu, queues: %zu, statements: %zu, "
               "allow rules: %zu.\n",
               config->policy->catalog.target_count, config->engine.queue_count,
               config->policy->catalog.statement_count, config->policy->rule_count);
    } else {
        status = serve(source, config);
    }
    config_free(config);
    return status;
}

/* The command tells a refused conninfo from a crash by the exit status. */
static int run_private(struct config_source *source)
{
    struct error error;
    struct config *config = private_begin(source, &error) ? config_load(source, &error) : NULL;

    if (config == NULL) {
        fail(&error);
        return EXIT_USAGE;
    }
    private_configure(source, config);
    int status = serve(source, config);
    config_free(config);
    return status;
}

int main(int argc, char **argv)
{
    struct config_source source = {0};
    enum action action = read_flags(argc, argv, &source);
    /* So that `?` in a glob stands for a character, and not for a byte. */
    setlocale(LC_CTYPE, "C.UTF-8");

    switch (action) {
    case ACTION_HELP:
        fputs(help, stdout);
        return EXIT_SUCCESS;
    case ACTION_VERSION:
        puts("settled " SETTLE_VERSION);
        return EXIT_SUCCESS;
    case ACTION_DEFAULTS:
        config_print_defaults(stdout);
        return EXIT_SUCCESS;
    case ACTION_BAD_USAGE:
        fputs("Try 'settled --help'.\n", stderr);
        return EXIT_USAGE;
    default:
        return source.private_mode && action == ACTION_SERVE ? run_private(&source)
                                                             : run(&source, action);
    }
}

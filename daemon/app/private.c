#include "app/private.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/word.h"

bool private_begin(struct config_source *source, struct error *error)
{
    const char *mode = source->private_mode;
    bool has_other_flags = source->path || source->database || source->socket;
    bool has_mode = strcmp(mode, "open") == 0 || strcmp(mode, "create") == 0;

    source->database = getenv("SETTLE_PRIVATE_DATABASE");
    if (has_other_flags || !has_mode || source->database == NULL ||
        sd_is_socket(STDIN_FILENO, AF_UNIX, SOCK_STREAM, 0) <= 0) {
        return error_set(error, ERROR_INVALID, "--private is only for `settle --database`");
    }
    /* These are the command's, if it runs in a systemd unit. */
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* If the command ended before that, no signal will come. */
    if (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0) {
        raise(SIGTERM);
    }
    return true;
}

void private_configure(const struct config_source *source, struct config *config)
{
    config->engine.is_private = true;
    config->engine.keeps_schema = strcmp(source->private_mode, "open") == 0;
    /* Once the command has gone, nobody wants its jobs to go on. */
    config->engine.drain_timeout_ms = 0;
    config->endpoints.only_client_fd = STDIN_FILENO;
    config->log_level = LOG_LEVEL_WARNING;
}

void private_format(struct buffer *out, enum log_level level, const char *event,
                    const struct log_field *fields, size_t count)
{
    /* A group's row is often locked for a moment, there is one client, and that reports the rest.
     */
    static const char *const left_out[] = {"write_blocked", "few_open_files", "rejected", "verdict",
                                           "settled"};
    (void)level;

    if (word_find(left_out, COUNT_OF(left_out), event) >= 0) {
        return;
    }
    buffer_add_format(out, "settled: %s", event);
    for (size_t i = 0; i < count; i++) {
        if (fields[i].value != NULL) {
            buffer_add_string(out, ": ");
            text_add_printable(out, fields[i].value, strlen(fields[i].value));
        }
    }
    buffer_add_char(out, '\n');
}

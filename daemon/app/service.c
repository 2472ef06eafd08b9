#include "app/service.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "app/text_file.h"
#include "base/memory.h"
#include "base/text.h"

bool service_take_socket(int *fd, struct error *error)
{
    int count = sd_listen_fds(1);

    *fd = count > 0 ? SD_LISTEN_FDS_START : -1;
    if (count == 0 || (count == 1 && sd_is_socket(*fd, AF_UNIX, SOCK_STREAM, 1) > 0)) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "socket activation must pass exactly one listening Unix stream socket");
}

/* systemd may grant a credential by an ACL, which shows as mode 0440, and libpq ignores a password
 * file with any group bit. So libpq gets a copy that lives only in this process's memory. */
static bool lend_to_libpq(const struct buffer *passwords, struct error *error)
{
    int fd = memfd_create("pgpass", MFD_CLOEXEC);

    if (fd < 0 || fchmod(fd, 0400) != 0 ||
        write(fd, passwords->data, passwords->length) != (ssize_t)passwords->length) {
        return error_set(error, ERROR_INTERNAL, "cannot copy the credential pgpass: %s",
                         strerror(errno));
    }
    CLEANUP(memory_release) char *path = memory_format("/proc/self/fd/%d", fd);
    setenv("PGPASSFILE", path, 1);
    return true;
}

bool service_take_passwords(struct error *error)
{
    const char *folder = getenv("CREDENTIALS_DIRECTORY");

    if (folder == NULL) {
        return true;
    }
    CLEANUP(memory_release) char *path = memory_format("%s/pgpass", folder);
    CLEANUP(buffer_free) struct buffer passwords = {0};
    if (access(path, F_OK) != 0) {
        return true;
    }
    return text_file_read(path, &passwords, error) && lend_to_libpq(&passwords, error);
}

int64_t service_watchdog_interval_us(void)
{
    uint64_t limit_us;
    return sd_watchdog_enabled(0, &limit_us) > 0 ? (int64_t)(limit_us / 3) : 0;
}

void service_notify(const char *state, const char *status)
{
    CLEANUP(buffer_free) struct buffer message = {0};

    if (state != NULL) {
        buffer_add_format(&message, "%s\n", state);
    }
    /* A server's message has newlines, after which anything would be taken for a state. */
    if (status != NULL) {
        buffer_add_string(&message, "STATUS=");
        text_add_printable(&message, status, strlen(status));
    }
    sd_notify(0, buffer_text(&message));
}

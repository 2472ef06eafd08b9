/* A link with a fixed round trip, between two Unix sockets.
 *
 *   link LISTEN_PATH SERVER_PATH MICROSECONDS
 *
 * What a client sends is held for the whole round trip, and answers pass at once. Neither side can
 * tell that from a delay each way, and it costs half as many timers. Connecting takes no time.
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_FDS = 4096,
    READ_SIZE = 256 * 1024,
    NS_PER_SECOND = 1000000000,
};

/* Bytes on their way to the server. A length of 0 is the end of the connection. */
struct packet {
    struct packet *next;
    int64_t due_ns;
    int client;
    size_t length;
    char bytes[];
};

static int polled;
static int other_end[MAX_FDS];
static char is_client[MAX_FDS];
static struct packet *first;
static struct packet *last;

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

static void watch(int fd)
{
    if (fd < 0 || fd >= MAX_FDS ||
        epoll_ctl(polled, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) != 0) {
        err(1, "watching a socket");
    }
}

static void pair_up(int listener, const char *server_path)
{
    struct sockaddr_un address = address_of(server_path);
    int client = accept(listener, NULL, NULL);
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address) != 0) {
        err(1, "%s", server_path);
    }
    watch(client);
    watch(server);
    other_end[client] = server;
    other_end[server] = client;
    is_client[client] = 1;
    is_client[server] = 0;
}

/* A failure means that the reader has gone, which its own socket reports. */
static void pass_on(int fd, const char *bytes, size_t length)
{
    for (ssize_t sent; length > 0 && (sent = write(fd, bytes, length)) > 0; bytes += sent) {
        length -= (size_t)sent;
    }
}

static void take_input(int fd, int64_t delay_ns)
{
    static char bytes[READ_SIZE];
    ssize_t got = read(fd, bytes, sizeof bytes);
    size_t length = got > 0 ? (size_t)got : 0;
    if (length == 0) {
        epoll_ctl(polled, EPOLL_CTL_DEL, fd, NULL);
    }
    if (!is_client[fd] && length == 0) {
        shutdown(other_end[fd], SHUT_RDWR);
    } else if (!is_client[fd]) {
        pass_on(other_end[fd], bytes, length);
    } else {
        struct packet *packet = malloc(sizeof *packet + length);
        if (!packet) {
            err(1, "holding %zu bytes", length);
        }
        *packet = (struct packet){NULL, now_ns() + delay_ns, fd, length};
        memcpy(packet->bytes, bytes, length);
        *(first ? &last->next : &first) = packet;
        last = packet;
    }
}

static void deliver_what_is_due(void)
{
    while (first && first->due_ns <= now_ns()) {
        struct packet *packet = first;
        first = packet->next;
        pass_on(other_end[packet->client], packet->bytes, packet->length);
        if (packet->length == 0) {
            close(other_end[packet->client]);
            close(packet->client);
        }
        free(packet);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        errx(2, "usage: link LISTEN_PATH SERVER_PATH MICROSECONDS");
    }
    int64_t delay_ns = strtol(argv[3], NULL, 10) * 1000;
    struct sockaddr_un address = address_of(argv[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        err(1, "%s", argv[1]);
    }
    signal(SIGPIPE, SIG_IGN);
    polled = epoll_create1(0);
    watch(listener);
    puts("listening");
    fflush(stdout);
    for (;;) {
        struct epoll_event ready[64];
        int64_t wait_ns = first ? first->due_ns - now_ns() : NS_PER_SECOND;
        wait_ns = wait_ns > 0 ? wait_ns : 0;
        struct timespec wait = {wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND};
        int count = epoll_pwait2(polled, ready, sizeof ready / sizeof *ready, &wait, NULL);
        if (count < 0) {
            err(1, "waiting");
        }
        for (int i = 0; i < count; i++) {
            if (ready[i].data.fd == listener) {
                pair_up(listener, argv[2]);
            } else {
                take_input(ready[i].data.fd, delay_ns);
            }
        }
        deliver_what_is_due();
    }
}

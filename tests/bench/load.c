/* The benchmark's load generator. It is in C, and writes the protocol by hand, so that it leaves
 * the processors to what is being measured.
 *
 *   load SOCKET clients COUNT CLIENTS   one-job groups, each client waiting for its last answer
 *   load SOCKET joint COUNT CLIENTS     the same, with jobs that may share a transaction
 *   load SOCKET alone COUNT             one-job groups, with a pause between them
 *   load SOCKET paced                   a one-job group every 5 ms, until standard input ends
 *   load SOCKET abort COUNT CONNINFO    aborts of groups that have 16 jobs running
 *
 * In place of SOCKET, PORT:TOKEN stands for kept-alive HTTP on loopback, one call at a time.
 * The first two print the milliseconds that all took, and the others a line for each sample.
 * Group N inserts the effect -N. Any answer but the expected one ends the program with status 1.
 */
#include <err.h>
#include <libpq-fe.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_CLIENTS = 256,
    PAUSE_US = 2000,
    PACE_MS = 5,
    RUNNING_JOBS = 16,
    PATIENCE_MS = 120 * 1000
};

struct client {
    int fd;
    size_t used;
    size_t taken;
    char input[16 * 1024];
};

static const char *socket_path;
static const char *token; /* NULL for the Unix socket */

static bool joint;

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void client_open(struct client *client)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    struct sockaddr_in port = {
        AF_INET, htons((uint16_t)strtol(socket_path, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    client->fd = socket(token ? AF_INET : AF_UNIX, SOCK_STREAM, 0);
    if (token ? connect(client->fd, (struct sockaddr *)&port, sizeof port) != 0
              : connect(client->fd, (struct sockaddr *)&address, sizeof address) != 0) {
        err(1, "%s", socket_path);
    }
}

/* The group's key is made of our pid and `id`, so that a database can serve several runs. */
static void client_send(struct client *client, long id, const char *method, const char *before_key,
                        const char *after_key)
{
    char line[1024];
    int length = snprintf(line, sizeof line,
                          "{\"jsonrpc\":\"2.0\",\"id\":%ld,\"method\":\"%s\","
                          "\"params\":{%s\"key\":\"load-%d-%ld\"%s}}\n",
                          id, method, before_key, (int)getpid(), id, after_key);
    char request[sizeof line + 256];
    if (token) {
        length = snprintf(request, sizeof request,
                          "POST /rpc HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
                          "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
                          token, length, line);
    }
    if (write(client->fd, token ? request : line, (size_t)length) != length) {
        err(1, "sending %s", method);
    }
}

static void client_submit(struct client *client, long number)
{
    char jobs[128];
    snprintf(jobs, sizeof jobs,
             ",\"jobs\":[{\"sql\":\"INSERT INTO effect(n) VALUES ($1)\",\"params\":[%ld]%s}]}",
             -number, joint ? ",\"batch\":128" : "");
    client_send(client, number, "submit", "\"group\":{", jobs);
}

static void client_read(struct client *client)
{
    client->used -= client->taken;
    memmove(client->input, client->input + client->taken, client->used);
    client->taken = 0;
    ssize_t length =
        read(client->fd, client->input + client->used, sizeof client->input - client->used);
    if (length <= 0) {
        errx(1, "the daemon closed the connection, or its answer is too long");
    }
    client->used += (size_t)length;
}

/* The next whole answer that has been read, which must contain `expected`; or NULL. */
static const char *client_take(struct client *client, const char *expected)
{
    char *line;
    char *end;
    do { /* The lines of HTTP's headers end in CR. */
        line = client->input + client->taken;
        end = memchr(line, '\n', client->used - client->taken);
        if (end == NULL) {
            return NULL;
        }
        *end = '\0';
        client->taken = (size_t)(end + 1 - client->input);
    } while (end > line && end[-1] == '\r');
    if (strstr(line, expected) == NULL) {
        errx(1, "expected %s in %s", expected, line);
    }
    return line;
}

static void client_await(struct client *client, const char *expected)
{
    while (client_take(client, expected) == NULL) {
        client_read(client);
    }
}

static const char APPLIED[] = "\"effect\":\"applied\"";

static void run_clients(long count, long client_count)
{
    static struct client clients[MAX_CLIENTS];
    struct epoll_event ready[MAX_CLIENTS];
    int polled = epoll_create1(0);
    if (client_count > MAX_CLIENTS) {
        errx(1, "at most %d clients", MAX_CLIENTS);
    }
    for (long i = 0; i < client_count; i++) {
        client_open(&clients[i]);
        epoll_ctl(polled, EPOLL_CTL_ADD, clients[i].fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = &clients[i]}});
    }
    double began_ms = now_ms();
    long sent = 0;
    for (; sent < client_count && sent < count; sent++) {
        client_submit(&clients[sent], sent + 1);
    }
    for (long answered = 0; answered < count;) {
        int ready_count = epoll_wait(polled, ready, MAX_CLIENTS, PATIENCE_MS);
        if (ready_count <= 0) {
            errx(1, "no answer after %ld groups", answered);
        }
        for (int i = 0; i < ready_count; i++) {
            client_await(ready[i].data.ptr, APPLIED);
            answered++;
            if (sent < count) {
                client_submit(ready[i].data.ptr, ++sent);
            }
        }
    }
    printf("%f\n", now_ms() - began_ms);
}

static void run_alone(long count)
{
    static struct client client;
    client_open(&client);
    for (long number = 1; number <= count; number++) {
        double began_ms = now_ms();
        client_submit(&client, number);
        client_await(&client, APPLIED);
        printf("%f\n", now_ms() - began_ms);
        usleep(PAUSE_US);
    }
}

static long answer_id(const char *line)
{
    const char *member = strstr(line, "\"id\":");
    if (member == NULL) {
        errx(1, "no id in %s", line);
    }
    return strtol(member + strlen("\"id\":"), NULL, 10);
}

/* Sends on schedule whether or not answers come, and times each from when it was due. A client
 * that waited for each answer would count a long stall as one slow sample among thousands. */
static void run_paced(void)
{
    static struct client client;
    client_open(&client);
    struct pollfd polled[] = {{.fd = client.fd, .events = POLLIN},
                              {.fd = STDIN_FILENO, .events = POLLIN}};
    double began_ms = now_ms();
    long sent = 0;
    long answered = 0;
    for (bool sending = true; sending || answered < sent;) {
        double wait_ms = sending ? began_ms + (double)(sent * PACE_MS) - now_ms() : 1;
        if (wait_ms <= 0) {
            client_submit(&client, ++sent);
            continue;
        }
        ppoll(polled, sending ? 2 : 1, &(struct timespec){.tv_nsec = (long)(wait_ms * 1e6)}, NULL);
        sending = polled[1].revents == 0;
        if (polled[0].revents != 0) {
            client_read(&client);
        }
        for (const char *line; (line = client_take(&client, APPLIED)) != NULL; answered++) {
            printf("%f\n", now_ms() - began_ms - (double)((answer_id(line) - 1) * PACE_MS));
        }
    }
}

/* The first value of the answer to the query that was sent, as a number. */
static long query_result(PGconn *database)
{
    PGresult *result = PQgetResult(database);
    if (PQresultStatus(result) != PGRES_TUPLES_OK) {
        errx(1, "%s", PQerrorMessage(database));
    }
    long value = strtol(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    PQclear(PQgetResult(database));
    return value;
}

static void wait_until_all_sleep(PGconn *database)
{
    double give_up_ms = now_ms() + PATIENCE_MS;
    do {
        if (now_ms() > give_up_ms) {
            errx(1, "%d jobs never ran at once", RUNNING_JOBS);
        }
        usleep(PAUSE_US);
        PQsendQuery(database, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    } while (query_result(database) < RUNNING_JOBS);
}

/* The jobs share a lock that we queue for, so we get it when the last of them has stopped. */
static void run_abort(long count, const char *conninfo)
{
    static struct client client;
    client_open(&client);
    PGconn *database = PQconnectdb(conninfo);
    if (PQstatus(database) != CONNECTION_OK) {
        errx(1, "%s", PQerrorMessage(database));
    }
    char jobs[256];
    snprintf(jobs, sizeof jobs,
             ",\"jobs\":[{\"range\":{\"from\":1,\"to\":%d,\"step\":1},\"sql\":\"INSERT INTO "
             "effect(n) SELECT $1::int + $2::int FROM pg_advisory_xact_lock_shared(1) l, "
             "pg_sleep(600) s\"}]}",
             RUNNING_JOBS);
    for (long number = 1; number <= count; number++) {
        client_send(&client, number, "submit", "\"wait\":\"accepted\",\"limit\":0,\"group\":{",
                    jobs);
        client_await(&client, "\"verdict\":\"pending\"");
        wait_until_all_sleep(database);
        PQsendQuery(database, "SELECT pg_advisory_xact_lock(1)");
        struct pollfd granted = {.fd = PQsocket(database), .events = POLLIN};
        if (poll(&granted, 1, PAUSE_US / 1000) != 0) {
            errx(1, "the jobs do not hold their lock");
        }
        double began_ms = now_ms();
        client_send(&client, number, "abort", "\"limit\":0,", "");
        query_result(database);
        printf("%f\n", now_ms() - began_ms);
        client_await(&client, "\"result\"");
        client_send(&client, number, "wait", "\"limit\":0,", "");
        client_await(&client, "\"applied\":0");
    }
    PQfinish(database);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    socket_path = argv[1];
    token = argc > 1 && argv[1][0] != '/' && strchr(argv[1], ':') ? strchr(argv[1], ':') + 1 : NULL;
    joint = strcmp(mode, "joint") == 0;
    if (argc == 5 && (joint || strcmp(mode, "clients") == 0)) {
        run_clients(count, strtol(argv[4], NULL, 10));
    } else if (argc == 4 && strcmp(mode, "alone") == 0) {
        run_alone(count);
    } else if (argc == 3 && strcmp(mode, "paced") == 0) {
        run_paced();
    } else if (argc == 5 && strcmp(mode, "abort") == 0) {
        run_abort(count, argv[4]);
    } else {
        errx(2, "usage: load SOCKET (clients|joint COUNT CLIENTS | alone COUNT | paced | "
                "abort COUNT CONNINFO)");
    }
    return 0;
}

#include "app/logger.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "app/journald.h"
#include "app/private.h"
#include "base/log.h"
#include "base/memory.h"

enum {
    BUFFER_MAX = 4 * 1024 * 1024,
    /* A flood of ordinary lines still leaves this much for warnings and errors. */
    BUFFER_RESERVE = 64 * 1024,
    BUFFER_KEPT = 128 * 1024,
};

/* After a write the thread lets lines gather, so that a busy loop never has to wake it. */
static const struct timespec gathering = {.tv_nsec = 5 * 1000 * 1000};

static struct {
    bool started;
    pthread_t thread;
    void (*format)(struct buffer *out, enum log_level level, const char *event,
                   const struct log_field *fields, size_t count);
    void (*send)(const struct buffer *lines);

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t changed;
    struct buffer lines;
    size_t dropped;
    bool stopping;
} logger = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void write_lines(const struct buffer *lines)
{
    for (size_t done = 0; done < lines->length;) {
        ssize_t length = write(STDERR_FILENO, lines->data + done, lines->length - done);
        if (length >= 0) {
            done += (size_t)length;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

static void add_line(void *context, enum log_level level, const char *event,
                     const struct log_field *fields, size_t count)
{
    (void)context;
    size_t most = level <= LOG_LEVEL_WARNING ? BUFFER_MAX : BUFFER_MAX - BUFFER_RESERVE;

    pthread_mutex_lock(&logger.mutex);
    if (logger.lines.length < most) {
        logger.format(&logger.lines, level, event, fields, count);
    } else {
        logger.dropped++;
    }
    pthread_mutex_unlock(&logger.mutex);
    pthread_cond_signal(&logger.changed);
}

static void add_dropped(size_t dropped, struct buffer *lines)
{
    char count[24];
    struct log_field fields[] = {
        {"lines", count},
        {"message", "the log was not read as fast as it was written"},
    };

    snprintf(count, sizeof count, "%zu", dropped);
    logger.format(lines, LOG_LEVEL_WARNING, "log_dropped", fields, COUNT_OF(fields));
}

/* Waits for lines and swaps them for the empty buffer. False once the logger is stopping. */
static bool take_lines(struct buffer *lines)
{
    struct buffer empty = *lines;

    pthread_mutex_lock(&logger.mutex);
    while (logger.lines.length == 0 && !logger.stopping) {
        pthread_cond_wait(&logger.changed, &logger.mutex);
    }
    size_t dropped = logger.dropped;
    bool goes_on = !logger.stopping;
    *lines = logger.lines;
    logger.lines = empty;
    logger.dropped = 0;
    pthread_mutex_unlock(&logger.mutex);

    if (dropped > 0) {
        add_dropped(dropped, lines);
    }
    return goes_on;
}

static void *run(void *context)
{
    (void)context;
    CLEANUP(buffer_free) struct buffer lines = {0};

    for (bool goes_on = true; goes_on;) {
        goes_on = take_lines(&lines);
        logger.send(&lines);
        if (lines.capacity > BUFFER_KEPT) {
            buffer_free(&lines);
        } else if (goes_on) {
            nanosleep(&gathering, NULL);
        }
        buffer_set_length(&lines, 0);
    }
    return NULL;
}

void logger_start(bool is_private)
{
    bool to_journald = !is_private && journald_is_standard_error();

    logger.format = is_private ? private_format : to_journald ? journald_format : log_format;
    logger.send = to_journald ? journald_write : write_lines;
    logger.started = pthread_create(&logger.thread, NULL, run, NULL) == 0;
    if (logger.started) {
        log_set_sink(add_line, NULL);
    }
}

void logger_stop(void)
{
    struct timespec deadline;

    pthread_mutex_lock(&logger.mutex);
    logger.stopping = true;
    pthread_mutex_unlock(&logger.mutex);
    pthread_cond_signal(&logger.changed);

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec++;
    /* A thread that is stuck in a write keeps the logger until the process ends. */
    if (logger.started &&
        pthread_clockjoin_np(logger.thread, NULL, CLOCK_MONOTONIC, &deadline) == 0) {
        log_set_sink(NULL, NULL);
        buffer_free(&logger.lines);
    }
}

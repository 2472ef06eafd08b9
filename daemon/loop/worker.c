#include "loop/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"

struct queued_task {
    worker_task *task;
    worker_task *done;
    void *context;
    struct queued_task *prev, *next;
};

struct worker {
    pthread_t thread;
    int wakeup_fd; /* an eventfd, which the thread writes to when a task is finished */
    struct event *wakeup;
    size_t outstanding; /* the loop's own count of tasks whose `done` is still to be called */

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t changed;
    struct queued_task *waiting;
    struct queued_task *finished;
    bool stopping;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_mutex_lock(&worker->mutex);
    while (!worker->stopping) {
        struct queued_task *queued = worker->waiting;
        if (!queued) {
            pthread_cond_wait(&worker->changed, &worker->mutex);
            continue;
        }
        DL_DELETE(worker->waiting, queued);
        pthread_mutex_unlock(&worker->mutex);
        queued->task(queued->context);
        pthread_mutex_lock(&worker->mutex);
        DL_APPEND(worker->finished, queued);
        pthread_cond_broadcast(&worker->changed);
        eventfd_write(worker->wakeup_fd, 1);
    }
    pthread_mutex_unlock(&worker->mutex);
    return NULL;
}

static void deliver(struct worker *worker, bool wait)
{
    pthread_mutex_lock(&worker->mutex);
    while (wait && !worker->finished) {
        pthread_cond_wait(&worker->changed, &worker->mutex);
    }
    struct queued_task *queued = worker->finished;
    worker->finished = NULL;
    pthread_mutex_unlock(&worker->mutex);

    while (queued) {
        struct queued_task *next = queued->next;
        worker->outstanding--;
        if (queued->done) {
            queued->done(queued->context);
        }
        free(queued);
        queued = next;
    }
}

static void on_wakeup(evutil_socket_t wakeup_fd, short what, void *argument)
{
    (void)what;
    struct worker *worker = argument;
    eventfd_t count;
    eventfd_read(wakeup_fd, &count);
    deliver(worker, false);
}

/* The thread inherits a full mask, so that signals always reach the loop's thread. */
static bool start_thread(struct worker *worker)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure == 0;
}

struct worker *worker_new(struct event_base *base)
{
    struct worker *worker = memory_zeroed(1, sizeof *worker);
    pthread_mutex_init(&worker->mutex, NULL);
    pthread_cond_init(&worker->changed, NULL);
    worker->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->wakeup_fd < 0 || !start_thread(worker)) {
        log_message(LOG_LEVEL_ERROR, "fatal", "cannot start a worker thread");
        abort();
    }
    worker->wakeup = event_new(base, worker->wakeup_fd, EV_READ | EV_PERSIST, on_wakeup, worker);
    event_add(worker->wakeup, NULL);
    return worker;
}

void worker_free(struct worker *worker)
{
    if (!worker) {
        return;
    }
    while (worker->outstanding > 0) {
        deliver(worker, true);
    }
    pthread_mutex_lock(&worker->mutex);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->mutex);
    pthread_join(worker->thread, NULL);

    event_free(worker->wakeup);
    close(worker->wakeup_fd);
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->mutex);
    free(worker);
}

void worker_run(struct worker *worker, worker_task *task, worker_task *done, void *context)
{
    struct queued_task *queued = memory_zeroed(1, sizeof *queued);
    *queued = (struct queued_task){.task = task, .done = done, .context = context};
    worker->outstanding++;
    pthread_mutex_lock(&worker->mutex);
    DL_APPEND(worker->waiting, queued);
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->mutex);
}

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

struct errand {
    worker_task *task;
    worker_task *done;
    void *context;
    struct errand *prev, *next;
};

struct worker {
    pthread_t thread;
    int bell; /* an eventfd, rung by the thread when an errand is finished */
    struct event *bell_event;
    size_t outstanding; /* the loop's own count of errands whose `done` is still to be called */

    pthread_mutex_t mutex; /* guards what follows */
    pthread_cond_t changed;
    struct errand *waiting;
    struct errand *finished;
    bool stopping;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_mutex_lock(&worker->mutex);
    while (!worker->stopping) {
        struct errand *errand = worker->waiting;
        if (!errand) {
            pthread_cond_wait(&worker->changed, &worker->mutex);
            continue;
        }
        DL_DELETE(worker->waiting, errand);
        pthread_mutex_unlock(&worker->mutex);
        errand->task(errand->context);
        pthread_mutex_lock(&worker->mutex);
        DL_APPEND(worker->finished, errand);
        pthread_cond_broadcast(&worker->changed);
        eventfd_write(worker->bell, 1);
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
    struct errand *errand = worker->finished;
    worker->finished = NULL;
    pthread_mutex_unlock(&worker->mutex);

    while (errand) {
        struct errand *next = errand->next;
        worker->outstanding--;
        if (errand->done) {
            errand->done(errand->context);
        }
        free(errand);
        errand = next;
    }
}

static void on_bell(evutil_socket_t bell, short what, void *argument)
{
    (void)what;
    struct worker *worker = argument;
    eventfd_t rings;
    eventfd_read(bell, &rings);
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
    worker->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->bell < 0 || !start_thread(worker)) {
        log_message(LOG_LEVEL_ERROR, "fatal", "cannot start a worker thread");
        abort();
    }
    worker->bell_event = event_new(base, worker->bell, EV_READ | EV_PERSIST, on_bell, worker);
    event_add(worker->bell_event, NULL);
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

    event_free(worker->bell_event);
    close(worker->bell);
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->mutex);
    free(worker);
}

void worker_run(struct worker *worker, worker_task *task, worker_task *done, void *context)
{
    struct errand *errand = memory_zeroed(1, sizeof *errand);
    *errand = (struct errand){.task = task, .done = done, .context = context};
    worker->outstanding++;
    pthread_mutex_lock(&worker->mutex);
    DL_APPEND(worker->waiting, errand);
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->mutex);
}

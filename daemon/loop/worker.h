/* A thread for work that would block the event loop. Tasks run one at a time, in order. */
#pragma once

#include <event2/event.h>

struct worker;

typedef void worker_task(void *context);

struct worker *worker_new(struct event_base *base);
/* Waits for all tasks, and calls their `done`. */
void worker_free(struct worker *worker);
/* Calls `task` on the thread, then `done` on the loop. */
void worker_run(struct worker *worker, worker_task *task, worker_task *done, void *context);

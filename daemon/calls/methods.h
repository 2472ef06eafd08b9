/* The protocol's methods, each in a file of its own. All but `info` begin only while the home has a
 * node, which may be gone by the time of any callback. */
#pragma once

#include "calls/call.h"

/* Hands the call to its method. */
void method_begin(struct call *call);

void submit_begin(struct call *call);
void wait_begin(struct call *call);          /* wait, status and trace */
void control_begin(struct call *call);       /* abort, pause and resume of one group */
void queue_control_begin(struct call *call); /* pause and resume of a queue */
void sequence_resume_begin(struct call *call);
void signal_begin(struct call *call); /* abort of a signal */
void repair_begin(struct call *call); /* retry, undo and resolve */
void amend_begin(struct call *call);
void show_begin(struct call *call);
void histories_begin(struct call *call); /* migrations */
void forget_begin(struct call *call);
void reconcile_begin(struct call *call);
void list_begin(struct call *call);
void actions_begin(struct call *call);
void counts_begin(struct call *call);
void relay_watch_begin(struct call *call);
void check_begin(struct call *call);
void move_begin(struct call *call);
void info_begin(struct call *call);
void schedule_add_begin(struct call *call);
void schedule_list_begin(struct call *call);
void schedule_show_begin(struct call *call);
void schedule_next_begin(struct call *call);
void schedule_control_begin(struct call *call); /* pause, resume and remove */
void schedule_run_begin(struct call *call);
void schedule_backfill_begin(struct call *call);

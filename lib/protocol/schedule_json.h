/* A schedule's work: a group without a key, from which each slot's is made. */
#pragma once

#include "model/request.h"
#include "json/read.h"

/* Checks the work that `schedule_add` is given. The request gets its text, and the spec of a run to
 * stand for it. */
bool schedule_read_work(struct request *request, struct json work, struct error *error);
/* Checks the other members against each other, and gives them their defaults. */
bool schedule_complete(struct schedule *schedule, struct error *error);
/* A submit of the slot's run, without its user; or NULL. */
struct request *schedule_run_request(const struct schedule *schedule, int64_t slot_us,
                                     int64_t previous_us, struct error *error);
/* The same for a slot that stands for any. */
struct request *schedule_sample_run(const char *name, const char *work, struct error *error);
/* Adds to `out` what differs between the two definitions, in words. */
void schedule_compare(const struct schedule *first, const struct schedule *asked,
                      struct buffer *out);

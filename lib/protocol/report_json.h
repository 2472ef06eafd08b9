/* The parts of a report as JSON. */
#pragma once

#include "base/buffer.h"
#include "model/fact.h"

/* Writes the members of one job into an object that the caller has begun. Either detail may be
 * NULL. `result` is written only for a fulfilled job, and `error` only from a detail that has a
 * failure; `replayed`, `notices` and the times come from `run`. */
void report_put_job(struct buffer *out, const struct spec *spec, uint32_t index,
                    const struct job_status *status, const struct detail *run,
                    const struct detail *undo);
/* {code, sqlstate, message, detail, hint}, or null for NULL and for a detail with no failure. */
void report_put_error(struct buffer *out, const char *name, const struct detail *detail);
/* The same members, into an object that the caller has begun. */
void report_put_failure(struct buffer *out, const struct detail *detail);
void report_put_counts(struct buffer *out, const char *name, const struct counts *counts);
/* The member `correlation_id`: GROUP/JOB, or the group's own for NO_JOB. */
void report_put_correlation_id(struct buffer *out, const char *group_id, uint32_t job);
/* The member `params`, as a document has it. */
void report_put_params(struct buffer *out, const struct spec *spec, const struct param *params,
                       uint32_t count);

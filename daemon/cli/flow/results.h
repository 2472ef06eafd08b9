/* --format: the rows that a group's jobs returned, read and printed a page at a time. */
#pragma once

#include "cli/render/report_view.h"

/* Prints the rows of the view's jobs, and then the report for people. Returns EXIT_OK or, having
 * said which rows are missing and why, EXIT_INCOMPLETE. */
enum exit_code results_print(const struct view *view);
/* For a report that is printed as JSON: names the jobs in it whose results are cut short. */
void results_tell_of_truncation(struct arena *arena, struct json report);

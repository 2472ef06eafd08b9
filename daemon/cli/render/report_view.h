/* A report for people: a table of jobs, their rows and notices, and a closing summary. */
#pragma once

#include "cli/base/report.h"

enum {
    /* A group with more jobs shows only those that need attention, unless asked for more. */
    VIEW_JOBS_MAX = 50
};

struct view {
    struct cli *cli;
    const struct report *report;   /* with its first VIEW_JOBS_MAX jobs, or none */
    const struct job_query *query; /* the jobs that the user asked for, or NULL */
    const int64_t *lines;          /* the input's line for each row of a map, or NULL */
    size_t line_count;
};

/* --all and --format. */
extern const struct flag view_flags[];
extern const struct flag view_flags_without_format[];

/* False, having said so, if jobs that should be listed could not be fetched. Under --format it
 * lists only those that need attention. */
bool view_print(const struct view *view);
/* The verdict, what holds the group up, what to do next and, last, what is applied. */
void view_print_summary(struct cli *cli, const struct report *report);
/* The same, of an answer that is a report. */
void view_print_answer(struct cli *cli, struct json answer);

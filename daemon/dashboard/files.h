/* The dashboard's files, as the build has put them into the daemon. */
#pragma once

struct dashboard_file {
    const char *path;
    const char *type;
    const char *text;
};

/* Ends with one that has no path. That is the only one if the dashboard was left out. */
extern const struct dashboard_file dashboard_files[];

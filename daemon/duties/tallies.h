/* Counts what happens on this daemon, by minute and user, and adds it to the home's counts every
 * few seconds. They are for charts: what a crash or a failed write loses is not made up for. */
#pragma once

#include "home/home.h"
#include "model/event.h"

struct tallies *tallies_new(struct home *home);
/* After home_close. */
void tallies_free(struct tallies *tallies);
/* This is on every job's path. */
void tallies_count(struct tallies *tallies, const struct group_event *event);

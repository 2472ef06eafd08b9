/* Finds out which attempts wait for a lock, and behind whom, for the live state. */
#pragma once

#include "runner/runner.h"

/* Call it every tick. It asks only about attempts that have run for a while. */
void locks_review(struct runner *runner);

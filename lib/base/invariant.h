/* Checks of what the program itself guarantees, made in every build. A broken one is logged and
 * ends the process: recovery makes a crash safe, whereas going on could give a false report.
 *
 * Never use one for what a client, a file or a database has sent. That gets an error. */
#pragma once

#define INVARIANT(condition)                                                                       \
    ((condition) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))

_Noreturn void invariant_broken(const char *condition, const char *file, int line);

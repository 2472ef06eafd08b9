/* Which jobs have committed under which revision, from the answer to `show`. */
#pragma once

#include "json/read.h"

/* A line for each revision that some job has committed under. */
void revisions_print_commits(struct arena *arena, struct json shown);

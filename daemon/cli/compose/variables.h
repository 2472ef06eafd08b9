/* psql's variables: -v NAME=VALUE for :name, :'name', :"name" and :{?name}. */
#pragma once

#include "cli/base/args.h"
#include "model/split.h"

extern const struct flag variable_flags[];

struct variables {
    const struct args *args;
    bool *used; /* for each of the args' `given` */
};

/* Also fills the SQL of --undo, --query and --hold-while, whose values in `args` it replaces. Those
 * and `used` are made in `arena`. */
bool variables_read(const struct args *args, struct arena *arena, struct variables *variables,
                    struct error *error);
/* Replaces `text`, which the splitter is about to read. A variable with no value stays as it is. */
void variables_fill(struct variables *variables, struct splitter splitter, struct buffer *text);
/* Warns of the variables that have filled nothing. */
void variables_tell_of_unused(const struct variables *variables);
/* The part of variables_read that fills the flags which hold SQL. */
bool variables_fill_flags(struct variables *variables, struct arena *arena, struct error *error);

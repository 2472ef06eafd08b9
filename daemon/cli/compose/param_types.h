/* The types that targets give to entries' parameters, learnt from the daemon's `check`. Results
 * last as long as the command. A `struct types` begins zeroed but for its first member. */
#pragma once

#include "cli/base/cli.h"
#include "cli/base/param_value.h"
#include "model/names.h"

struct signature {
    struct parameter *parameters; /* each has a reading, which may be VALUE_UNKNOWN */
    size_t count;
    bool prepared;     /* on some target */
    size_t type_count; /* how many parameters it then took */
    struct error why_not;
    char money_mark; /* the targets' decimal mark of money, known even without `prepared` */
};

/* Shared by entries with the same statements, targets and settings. */
struct entry_types {
    struct signature job;
    struct signature undo;
    size_t target_count;
    struct json entry; /* as it was asked about */
};

struct types {
    struct cli *cli;
    struct names by_entry;
    struct entry_types **entries;
    size_t count, capacity;
    bool money_has_point; /* on every target that answered, and some did for each entry */
};

/* Adds an entry of a group to the question. */
struct entry_types *types_ask(struct types *types, struct json entry);
/* Without `prepare` only `money_has_point` is learnt, which waits for no lock and no job. */
bool types_learn(struct types *types, bool prepare, struct error *error);
void types_free(struct types *types);

/* Reading a target's journal, the home's included, to compare it with the group's record. */
#pragma once

#include "model/fact.h"
#include "store/row.h"

/* Whether the request failed because the database has no journal, which is as good as an empty one.
 */
bool journal_is_absent(const struct pg_reply *reply);
/* Whether it failed because the journal has yet to be migrated. */
bool journal_is_outdated(const struct pg_reply *reply);

struct journal_row {
    struct fact fact; /* without a detail */
    int64_t committed_at_us;
};

/* The first result has the rows of the jobs `first` to `last`. With `details`, those include
 * results that are short, and mark the others as truncated. */
void store_journal_rows(struct pg_request *request, struct id group, uint32_t first, uint32_t last,
                        bool details);
/* Leaves `row` at the columns that detail_read takes. */
struct journal_row journal_row_read(struct row *row);

/* What a group's rows add up to. The sum of indexes shows a row that has changed places. */
struct tally {
    int64_t commits;
    int64_t undos;
    int64_t index_sum; /* of the commits */
};

struct journal_tally {
    struct id group;
    struct tally tally;
    int64_t rows;
    const char *correlation_id; /* one job's; borrowed from the result */
};

/* The second result has up to `limit` groups from `first` to `last`, in the order of their ids. */
void store_journal_tallies(struct pg_request *request, struct id first, struct id last,
                           int64_t limit);
struct journal_tally journal_tally_read(const PGresult *result, int index);

/* What the home's record of a group says that its journals hold. */
struct expectation {
    struct id group;
    struct tally tally;
    int64_t jobs;
    bool settled;
    bool pruning;
    const char *targets; /* a JSON array of names; borrowed from the result */
};

/* For the home: the groups from `first` on, in order, until they have `jobs` jobs or are `limit`.
 */
void store_expectations(struct pg_request *request, struct id first, int64_t limit, int64_t jobs);
struct expectation expectation_read(const PGresult *result, int index);

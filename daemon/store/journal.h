/* Reading a target's journal, the home's included: to learn what a group's earlier owners have
 * committed, or to compare the journal with the group's record. */
#pragma once

#include "model/fact.h"
#include "pg/pool.h"
#include "store/group_row.h"
#include "store/journal.sql.h"

/* Whether the request failed because the database has no journal, which counts as an empty one. */
bool journal_is_absent(const struct pg_reply *reply);
/* Whether it failed because the journal has yet to be migrated. */
bool journal_is_outdated(const struct pg_reply *reply);

/* The kind that a letter in the journal or in settle.outcome stands for. */
enum fact_kind fact_kind_of(char letter);

struct journal_row {
    struct fact fact; /* without a detail, which detail_read takes from the same row */
    int64_t commit_order;
    int64_t committed_at_us;
};

/* For journal_rows and unrecorded_commits. */
struct journal_row journal_row_read(const PGresult *result, int index);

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

/* Adds journal_tallies, for up to `limit` groups from `first` to `last`. */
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
    struct target_names targets;
};

/* For expected_tallies. */
struct expectation expectation_read(const PGresult *result, int index, struct arena *arena);

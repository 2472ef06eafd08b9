#include "store/journal.h"

#include <string.h>

bool journal_is_absent(const struct pg_reply *reply)
{
    return reply->status == PG_FAILED && (strcmp(reply->error.sqlstate, "42P01") == 0 ||
                                          strcmp(reply->error.sqlstate, "3F000") == 0);
}

bool journal_is_outdated(const struct pg_reply *reply)
{
    return reply->status == PG_FAILED && strcmp(reply->error.sqlstate, "42703") == 0;
}

enum fact_kind fact_kind_of(char letter)
{
    if (letter == 'd') {
        return FACT_DO;
    }
    return letter == 'u' ? FACT_UNDO : FACT_START;
}

struct journal_row journal_row_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    struct journal_row found = {.fact = {.state = JOB_FULFILLED, .effect = EFFECT_APPLIED}};
    found.fact.first = found.fact.last = (uint32_t)pg_read_integer(&row, "job");
    found.fact.kind = fact_kind_of(*pg_read_text(&row, "kind"));
    found.fact.generation = (uint32_t)pg_read_integer(&row, "generation");
    found.fact.attempts = (uint32_t)pg_read_integer(&row, "attempts");
    found.commit_order = pg_read_integer(&row, "commit_order");
    found.committed_at_us = pg_read_time(&row, "committed_at");
    return found;
}

void store_journal_tallies(struct pg_request *request, struct id first, struct id last,
                           int64_t limit)
{
    pg_request_query(request, SQL(forbid_sorting));
    pg_request_query(request, SQL(journal_tallies, .first = pg_id(first), .last = pg_id(last),
                                  .limit = pg_bigint(limit)));
}

static struct tally read_tally(struct pg_row *row)
{
    return (struct tally){.commits = pg_read_integer(row, "commits"),
                          .undos = pg_read_integer(row, "undos"),
                          .index_sum = pg_read_integer(row, "index_sum")};
}

struct journal_tally journal_tally_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct journal_tally){.group = pg_read_id(&row, "group_id"),
                                  .tally = read_tally(&row),
                                  .rows = pg_read_integer(&row, "rows"),
                                  .correlation_id = pg_read_text(&row, "correlation_id")};
}

struct expectation expectation_read(const PGresult *result, int index, struct arena *arena)
{
    struct pg_row row = pg_row(result, index);
    return (struct expectation){.group = pg_read_id(&row, "id"),
                                .tally = read_tally(&row),
                                .jobs = pg_read_integer(&row, "total"),
                                .settled = pg_read_boolean(&row, "settled"),
                                .pruning = pg_read_boolean(&row, "pruning"),
                                .targets = target_names_read(&row, "targets", arena)};
}

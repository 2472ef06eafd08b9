#include "store/history.h"

void store_past_rounds(struct pg_request *request, struct id group)
{
    store_add(request, "SELECT round, verdict, reason_code, verdict_at, settled_at,"
                       " (SELECT count(*) FROM settle.outcome o WHERE o.group_id = $1"
                       "  AND o.round = r.round AND kind = 'd' AND state = 'rejected')"
                       " FROM settle.past_round r WHERE group_id = $1 ORDER BY round");
    bind_id(request, group);
}

struct past_round past_round_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct past_round past = {(uint32_t)row_integer(&row)};
    verdict_parse(row_text(&row), &past.verdict);
    past.reason_code = row_text(&row);
    past.verdict_at_us = row_time(&row);
    past.settled_at_us = row_time(&row);
    past.rejected = (uint32_t)row_integer(&row);
    return past;
}

#define OUTCOME_EPISODES                                                                           \
    "SELECT round, kind = 'u', state, effect, attempts, started_at, cancel_requested_at,"          \
    " ended_at, failure, sqlstate FROM settle.outcome WHERE group_id = $1"

#define HAS_WANTED_JOB JOURNAL_HAS("w.job", "w.job")

static const char episodes_sql[] =
    "SELECT w.job, e.* FROM unnest($2::int[]) w (job) CROSS JOIN LATERAL ("
    " " OUTCOME_EPISODES " AND first = w.job"
    " UNION ALL " OUTCOME_EPISODES
    "  AND last > first AND first BETWEEN w.job - 1023 AND w.job - 1 AND last >= w.job"
    " UNION ALL SELECT 0, kind = 'u', CASE kind WHEN 's' THEN 'running' ELSE 'fulfilled' END,"
    "  CASE kind WHEN 's' THEN 'pending' WHEN 'u' THEN 'undone' ELSE 'applied' END, attempts,"
    "  started_at, NULL, CASE WHEN kind <> 's' THEN ended_at END, NULL, NULL"
    "  FROM settle.journal_range WHERE group_id = $1 AND " HAS_WANTED_JOB " OFFSET 0) e LIMIT $3";

void store_episodes(struct pg_request *request, struct id group, const uint32_t *jobs, size_t count,
                    int64_t limit)
{
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        list_add_integer(&list, jobs[i]);
    }
    store_add(request, episodes_sql);
    bind_id(request, group);
    bind_list(request, &list);
    pg_bind_integer(request, limit);
}

struct episode episode_read(const PGresult *result, int index)
{
    struct row row = row_at(result, index);
    struct episode episode = {(uint32_t)row_integer(&row)};
    episode.round = (uint32_t)row_integer(&row);
    episode.undo = row_boolean(&row);
    job_state_parse(row_text(&row), &episode.state);
    effect_parse(row_text(&row), &episode.effect);
    episode.attempts = (uint32_t)row_integer(&row);
    episode.started_at_us = row_time(&row);
    episode.cancel_requested_at_us = row_time(&row);
    episode.ended_at_us = row_time(&row);
    episode.failure = row_text(&row);
    episode.sqlstate = row_text(&row);
    return episode;
}

#include "store/snapshot.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"
#include "store/journal.h"

enum {
    PACKED_BACKOFF_SIZE = 4 * sizeof(int64_t) + 1
};

void store_snapshot(struct pg_request *request, struct id group, bool to_run)
{
    store_document(request, group);
    pg_request_query(request, SQL(group_outcomes, .group = pg_id(group)));
    pg_request_query(request, SQL(group_commits, .group = pg_id(group)));
    if (to_run) {
        pg_request_query(request, SQL(first_commit, .group = pg_id(group)));
        pg_request_query(request, SQL(group_backoffs, .group = pg_id(group)));
    }
    pg_request_query(request, SQL(group_journal_barrier, .group = pg_id(group)));
}

void store_document(struct pg_request *request, struct id group)
{
    store_group_row_by_id(request, group);
    pg_request_query(request, SQL(group_document, .group = pg_id(group)));
}

struct stored_document document_of_row(struct pg_row *row)
{
    struct stored_document document = {.format = (int)pg_read_integer(row, "format"),
                                       .bindings = pg_read_text(row, "bindings")};
    document.text = pg_read_bytes(row, "document", &document.length);
    return document;
}

struct stored_document document_read(const struct pg_reply *reply)
{
    struct pg_row row = pg_first_row(reply, &sql_group_document);
    struct stored_document document = document_of_row(&row);
    document.grown_jobs = pg_read_bytes(&row, "grown_jobs", &document.grown_length);
    document.statements = pg_read_text(&row, "statements");
    return document;
}

static struct backoff backoff_unpack(const char *packed)
{
    uint64_t numbers[4];
    memcpy(numbers, packed, sizeof numbers);
    return (struct backoff){.job = (uint32_t)be64toh(numbers[0]),
                            .attempts = (uint32_t)be64toh(numbers[1]),
                            .length_us = (int64_t)be64toh(numbers[2]),
                            .resume_at_us = (int64_t)be64toh(numbers[3]),
                            .kind = fact_kind_of(packed[sizeof numbers])};
}

struct carry_over carry_over_read(const struct pg_reply *reply)
{
    struct pg_row row = pg_first_row(reply, &sql_first_commit);
    struct carry_over carry_over = {(uint32_t)pg_read_integer(&row, "term")};
    carry_over.first_fulfilled = (uint32_t)pg_read_integer_or(&row, "first", NO_JOB);
    carry_over.first_commit_order = pg_read_integer(&row, "commit_order");

    row = pg_first_row(reply, &sql_group_backoffs);
    size_t length;
    const char *packed = pg_read_bytes(&row, "backoffs", &length);
    carry_over.backoff_count = length / PACKED_BACKOFF_SIZE;
    carry_over.backoffs = memory_zeroed(carry_over.backoff_count + 1, sizeof *carry_over.backoffs);
    for (size_t i = 0; i < carry_over.backoff_count; i++) {
        carry_over.backoffs[i] = backoff_unpack(packed + i * PACKED_BACKOFF_SIZE);
    }
    return carry_over;
}

void facts_collect(struct buffer *packed, const PGresult *result)
{
    for (int i = 0; i < PQntuples(result); i++) {
        struct pg_row row = pg_row(result, i);
        size_t length;
        const char *bytes = pg_read_bytes(&row, "facts", &length);
        buffer_add(packed, bytes, length);
    }
}

bool fact_unpack(const struct buffer *packed, size_t *offset, struct fact *fact)
{
    if (*offset >= packed->length) {
        return false;
    }
    uint32_t numbers[5];
    const char *at = packed->data + *offset;
    memcpy(numbers, at, sizeof numbers);
    at += sizeof numbers;
    *fact = (struct fact){.first = be32toh(numbers[0]),
                          .last = be32toh(numbers[1]),
                          .generation = be32toh(numbers[2]),
                          .attempts = be32toh(numbers[3]),
                          .losses = be32toh(numbers[4]),
                          .cancel_requested = at[0] != 0,
                          .uncounted = at[1] != 0,
                          .kind = fact_kind_of(at[2])};
    const char *state = at + 3;
    const char *effect = state + strlen(state) + 1;
    job_state_parse(state, &fact->state);
    effect_parse(effect, &fact->effect);
    *offset = (size_t)(effect - packed->data) + strlen(effect) + 1;
    return true;
}

uint32_t *commit_order_read(const struct pg_reply *reply, size_t *count)
{
    struct pg_row row = pg_first_row(reply, &sql_commit_order);
    size_t length;
    const char *bytes = pg_read_bytes(&row, "jobs", &length);
    *count = length / sizeof(uint32_t);
    uint32_t *jobs = memory_zeroed(*count + 1, sizeof *jobs);
    for (size_t i = 0; i < *count; i++) {
        memcpy(&jobs[i], bytes + i * sizeof *jobs, sizeof *jobs);
        jobs[i] = be32toh(jobs[i]);
    }
    return jobs;
}

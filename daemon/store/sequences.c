#include "store/sequences.h"

#include <stdlib.h>

#include "base/memory.h"

void store_lock_sequence(struct pg_request *request, const char *sequence)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    pg_array_add(&names, pg_text(sequence));
    pg_request_query(request, SQL(lock_sequences, .names = pg_array(&names)));
}

void store_advance(struct pg_request *request, const char *sequence, int64_t node)
{
    CLEANUP(buffer_free) struct buffer names = {0};
    pg_array_add(&names, pg_text(sequence));
    store_lock_sequence(request, sequence);
    pg_request_query(request,
                     SQL(advance_sequences, .node = pg_bigint(node), .names = pg_array(&names)));
}

struct sequence_head sequence_head_read(struct pg_row *row)
{
    return (struct sequence_head){.key = memory_string(pg_read_text(row, "head_key")),
                                  .user = memory_string(pg_read_text(row, "head_submitter")),
                                  .settled = pg_read_boolean(row, "head_settled")};
}

void sequence_head_clear(struct sequence_head *head)
{
    free(head->key);
    free(head->user);
    *head = (struct sequence_head){0};
}

struct held_sequence held_sequence_read(const PGresult *result, int index)
{
    struct pg_row row = pg_row(result, index);
    return (struct held_sequence){.name = pg_read_text(&row, "sequence"),
                                  .key = pg_read_text(&row, "key"),
                                  .since_us = pg_read_time(&row, "held_since"),
                                  .groups_behind = pg_read_integer(&row, "groups_behind")};
}

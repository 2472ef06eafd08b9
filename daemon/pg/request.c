#include <stdlib.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "pg/internal.h"

struct pg_request *pg_request_new(void)
{
    return memory_zeroed(1, sizeof(struct pg_request));
}

void pg_request_free(struct pg_request *request)
{
    for (size_t i = 0; i < request->value_count; i++) {
        free(request->values[i]);
    }
    for (size_t i = 0; request->results && i < request->statement_count; i++) {
        PQclear(request->results[i]);
    }
    timer_free(request->timer);
    free(request->results);
    free(request->queries);
    free(request->values);
    free(request->lengths);
    free(request->formats);
    free(request);
}

static void add_query(struct pg_request *request, const struct pg_query *query)
{
    request->queries = memory_grow(request->queries, &request->query_capacity,
                                   request->statement_count + 1, sizeof *request->queries);
    request->queries[request->statement_count++] = query;
}

/* Takes the value. */
static void bind_value(struct pg_request *request, char *value, size_t length, bool binary)
{
    size_t at = request->value_count++;
    if (at == request->value_capacity) {
        request->values =
            memory_grow(request->values, &request->value_capacity, at + 1, sizeof *request->values);
        request->lengths = memory_resize(request->lengths, request->value_capacity, sizeof(int));
        request->formats = memory_resize(request->formats, request->value_capacity, sizeof(int));
    }
    request->values[at] = value;
    request->lengths[at] = (int)length;
    request->formats[at] = binary;
    request->size += length;
}

static void bind_copy(struct pg_request *request, const void *value, size_t length, bool binary)
{
    bind_value(request, value ? memory_bytes(value, length) : NULL, value ? length : 0, binary);
}

void pg_request_query(struct pg_request *request, struct pg_statement statement)
{
    struct encoding encoding;
    struct pg_values values = query_encode(statement, &encoding);
    add_query(request, statement.query);
    for (int i = 0; i < values.count; i++) {
        bind_copy(request, values.values[i], (size_t)values.lengths[i], values.formats[i]);
    }
}

void pg_request_rowset(struct pg_request *request, struct pg_rowset *set)
{
    add_query(request, set->count == 1 ? set->for_one : set->for_many);
    for (int i = 0; i < set->for_many->parameter_count; i++) {
        struct buffer *column = &set->columns[i];
        size_t length = column->length;
        if (set->count == 1) {
            const void *item = query_only_item(column, &length);
            bind_copy(request, item, length, true);
            buffer_free(column);
        } else {
            bind_value(request, buffer_take(column), length, true);
        }
    }
    *set = (struct pg_rowset){0};
}

const PGresult *pg_result_of(const struct pg_reply *reply, const struct pg_query *const *queries)
{
    const PGresult *result = NULL;
    for (; *queries && !result; queries++) {
        for (size_t i = 0; i < reply->count && !result; i++) {
            result = reply->queries[i] == *queries ? reply->results[i] : NULL;
        }
    }
    INVARIANT(result);
    return result;
}

size_t pg_request_statements(const struct pg_request *request)
{
    return request->statement_count;
}

size_t pg_request_size(const struct pg_request *request)
{
    return request->size;
}

void pg_request_set_timeout(struct pg_request *request, int64_t timeout_ms)
{
    request->timeout_ms = timeout_ms;
}

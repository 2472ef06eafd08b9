/* Settle's own SQL: named queries, and the values of their parameters.
 *
 * The queries stand in .sql files beside the code that uses them, and the build turns FILE.sql into
 * FILE.sql.h (see queries.cmake):
 *
 *     -- fragment: of_group(column)
 *     {{column}} = :group
 *
 *     -- name: read_part
 *     -- A comment has a line of its own, and is not sent.
 *     SELECT bytes FROM settle.spec_part WHERE {{of_group(group_id)}} AND part = :part;
 *
 *     pg_request_query(request, SQL(read_part, .group = pg_id(id), .part = pg_integer(part)));
 *
 * A misspelt name or a missing parameter does not compile. Names are unique in the daemon, and any
 * file may use any fragment. A fragment's argument holds no ", " and no fragment with arguments. A
 * fragment that is only a number is also a constant in C, in capitals. A query is sent as one line,
 * with its parameters numbered in alphabetical order. pg/row.h reads its result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/id.h"
#include "base/timestamp.h"

/* PostgreSQL counts from the year 2000. */
#define POSTGRES_EPOCH_US (INT64_C(946684800) * US_PER_SECOND)

/* Each is the type's oid, which never changes. */
enum pg_type {
    PG_TYPE_BOOLEAN = 16,
    PG_TYPE_BYTES = 17,
    PG_TYPE_BIGINT = 20,
    PG_TYPE_INTEGER = 23,
    PG_TYPE_TEXT = 25,
    PG_TYPE_DOUBLE = 701,
    PG_TYPE_TIME = 1184,
    PG_TYPE_UUID = 2950,
};

enum {
    PG_PARAMETERS_MAX = 32
};

/* The query NAME is the constant sql_NAME. */
struct pg_query {
    const char *text;
    int parameter_count;
};

/* It points to its text, bytes or array, which must last until the statement is added or sent. */
struct pg_value {
    enum pg_type type;
    bool is_null;
    size_t length; /* of the binary form */
    union {
        const void *bytes;
        int64_t number;
        struct id id;
    };
};

/* A query with a value for each parameter. It lasts until the end of the block that makes it. */
struct pg_statement {
    const struct pg_query *query;
    const struct pg_value *values;
};

#define SQL(name, ...) SQL_##name(__VA_ARGS__)

/* In these two, NULL is SQL's NULL. A text may spell a value of any type. */
struct pg_value pg_text(const char *text);
struct pg_value pg_bytes(const void *bytes, size_t length);
/* Either suits a parameter of any integer type. They differ only as the items of an array. */
struct pg_value pg_integer(int64_t number);
struct pg_value pg_bigint(int64_t number);
struct pg_value pg_double(double number);
struct pg_value pg_boolean(bool value);
struct pg_value pg_id(struct id id);
/* The time 0 is NULL. */
struct pg_value pg_time(int64_t time_us);
/* NULL unless `given`. */
struct pg_value pg_if(bool given, struct pg_value value);

/* An array begins as an empty buffer, which the caller frees. Its items all have the type that the
 * query expects. */
void pg_array_add(struct buffer *array, struct pg_value item);
struct pg_value pg_array(const struct buffer *array);

/* Rows for one statement, which costs the server more to set up than a row does. A zeroed set is
 * empty and ready. */
struct pg_rowset {
    const struct pg_query *for_one, *for_many;
    struct buffer columns[PG_PARAMETERS_MAX];
    uint32_t count;
    size_t size; /* bytes */
};

/* `for_many` has the parameters of the row's query, each as an array. A lone row is sent with its
 * own query, which is a fifth quicker; the types of its values must be exactly those expected. */
void pg_rowset_add(struct pg_rowset *set, const struct pg_query *for_many, struct pg_statement row);

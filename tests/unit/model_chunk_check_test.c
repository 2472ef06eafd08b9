/* The statements that could change a row of a table in more than one chunk. */
#include "base/memory.h"
#include "model/chunk.h"
#include "support/unit.h"

#define NO_CHUNK "has no {chunk}"
#define LOOSE_OR "an OR lets in rows"
#define MISPLACED "{chunk} keeps no row out"
#define UNCONFINED "the statement changes rows of the table that {chunk} does not choose"
#define OTHER_TABLE "the statement has {chunk} on another table"
#define DELETE "DELETE FROM t WHERE "

/* `start` is that of the refusal, or NULL if there is to be none. */
static void expect(const char *sql, bool accepted, const struct error *error, const char *start)
{
    if (accepted != !start || (start && strncmp(error->message, start, strlen(start)) != 0)) {
        fail_msg("%s: %s", sql, accepted ? "was accepted" : error->message);
    }
}

static void a_statement_must_be_confined_to_its_chunk(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {DELETE "{chunk}"},
        {DELETE "{chunk:t} AND a = $1"},
        {DELETE "{chunk:\"My t\"}"},
        {DELETE "{chunk} AND (a OR b)"},
        {DELETE "(a OR b) AND {chunk}"},
        {DELETE "{chunk} AND a OR {chunk} AND b"},
        {DELETE "{chunk} AND CASE WHEN a OR b THEN c OR d END"},
        {DELETE "{chunk} AND a = ' OR b' -- OR c"},
        {DELETE "{chunk} RETURNING a OR b"},
        {DELETE "id IN (SELECT id FROM t WHERE {chunk}) AND a"},
        {"UPDATE t SET a = b OR c, d = e OR f WHERE {chunk}"},
        {"INSERT INTO u SELECT a OR b FROM t JOIN v ON c OR d WHERE {chunk:t}"},
        {"INSERT INTO u SELECT a FROM v JOIN t ON {chunk} LEFT JOIN w ON b"},
        {"INSERT INTO u SELECT a FROM t LEFT JOIN v ON b WHERE ({chunk})"},
        {"UPDATE u SET n = n + (SELECT count(*) FROM t WHERE {chunk})"},
        {"MERGE INTO t USING u ON a WHEN MATCHED AND {chunk} THEN DELETE"},
        {DELETE "{chunk} AND NOT EXISTS (SELECT FROM t x WHERE {chunk:x})"},

        {DELETE "NOT {chunk}", MISPLACED},
        {DELETE "NOT ({chunk} AND a)", MISPLACED},
        {DELETE "id NOT IN (SELECT id FROM t WHERE {chunk})", MISPLACED},
        {"UPDATE t SET a = {chunk}", MISPLACED},
        {"UPDATE t SET n = CASE WHEN {chunk} THEN n + 1 ELSE 0 END", MISPLACED},
        {"INSERT INTO u SELECT a FROM t LEFT JOIN v ON b AND {chunk}", MISPLACED},
        {DELETE "{chunk} AND tags && ARRAY[1, 2] OR b", LOOSE_OR},
        {DELETE "{chunk} AND t.on OR t.end", LOOSE_OR},
        {DELETE "true", NO_CHUNK},
        {DELETE "a = '{chunk}'", NO_CHUNK},
        {DELETE "a = $${chunk}$$", NO_CHUNK},
        {DELETE "\"{chunk}\"", NO_CHUNK},
        {DELETE "true -- {chunk}", NO_CHUNK},
        {DELETE "true /* {chunk} */", NO_CHUNK},
        {DELETE "{chunks}", NO_CHUNK},
        {DELETE "{chunk:}", NO_CHUNK},
        {DELETE "{chunk", NO_CHUNK},
        {DELETE "{chunk} AND id > $2", "uses $2, which has no value"},
        {DELETE "{chunk} OR a", LOOSE_OR},
        {DELETE "a or b and {chunk}", LOOSE_OR},
        {DELETE "{chunk} AND a OR b RETURNING id", LOOSE_OR},
        {DELETE "({chunk} AND a) OR b", LOOSE_OR},
        {DELETE "(({chunk} OR a)) AND b", LOOSE_OR},
        {DELETE "{chunk} AND a IS DISTINCT FROM b OR c", LOOSE_OR},
        {DELETE "{chunk} AND f(a, b) OR c", LOOSE_OR},
        {DELETE "{chunk} AND CASE WHEN a THEN b ELSE c END OR d", LOOSE_OR},
        {DELETE "{chunk} AND a = ANY (ARRAY[1, 2]) OR b", LOOSE_OR},
        {DELETE "id IN (SELECT id FROM t WHERE {chunk}) OR a", LOOSE_OR},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct entry entry = {.run = {.sql = cases[i][0], .param_count = 1}};
        struct error error = {0};
        expect(cases[i][0], chunk_check(&entry, &entry.run, &error), &error, cases[i][1]);
    }
}

static void a_statement_must_keep_to_the_table_and_its_key(void **state)
{
    (void)state;
    static const char key[] =
        "{\"table\":\"public.t\",\"name\":\"t\",\"visible\":true,\"columns\":[{\"name\":\"id\"},"
        "{\"name\":\"\\\"Part\\\"\",\"generated\":\"(base * 2)\"}]}";
    static const char *const cases[][2] = {
        {"UPDATE t SET a = id, b = id + 1 WHERE {chunk}"},
        {"UPDATE t SET a = f(b, id), c = ARRAY[b, id] FROM u, id WHERE ({chunk})"},
        {"UPDATE t SET a = CASE WHEN b THEN id END WHERE {chunk} RETURNING a, id"},
        {"UPDATE t SET part = 1, \"ID\" = 2 WHERE a IN (SELECT 1) AND {chunk}"},
        {"UPDATE other SET id = x.id FROM public.t AS x WHERE {chunk:x}"},
        {"INSERT INTO other SELECT * FROM t WHERE {chunk} ON CONFLICT (a) DO UPDATE SET id = 1"},
        {"WITH w AS (UPDATE t SET a = 1 WHERE {chunk}) SELECT a, id FROM t"},
        {"WITH c AS (SELECT id FROM t WHERE {chunk} FOR UPDATE) UPDATE t SET a = 1 FROM c WHERE "
         "t.id = c.id"},
        {DELETE "ctid = ANY (ARRAY(SELECT ctid FROM t WHERE {chunk:t}))"},
        {"INSERT INTO u SELECT * FROM (SELECT * FROM t) s WHERE {chunk:s}"},

        {"WITH c AS (SELECT id FROM t WHERE {chunk}) UPDATE t SET a = 1 FROM c", UNCONFINED},
        {"UPDATE t SET a = 1 WHERE EXISTS (SELECT 1 FROM t WHERE {chunk})", UNCONFINED},
        {DELETE "g IN (SELECT g FROM t WHERE {chunk}) RETURNING id", UNCONFINED},
        {"WITH x AS (UPDATE t SET a = 1) SELECT id FROM t WHERE {chunk}", UNCONFINED},
        {"UPDATE other.t SET a = 1 WHERE {chunk}", OTHER_TABLE},
        {"UPDATE v SET a = 1 WHERE {chunk:v}", OTHER_TABLE},
        {"UPDATE v SET a = 1 FROM t WHERE {chunk:v}", OTHER_TABLE},
        {"UPDATE t SET base = 1 WHERE {chunk}", "the statement sets base,"},
        {"UPDATE t SET id = id + 1 WHERE {chunk}", "the statement sets id,"},
        {"update ONLY public.T x set a = 1, ID = 2 WHERE {chunk}", "the statement sets ID,"},
        {"UPDATE \"t\" SET \"Part\" = 1 WHERE {chunk}", "the statement sets \"Part\","},
        {"UPDATE t SET (a, id) = (1, 2) WHERE {chunk}", "the statement sets id,"},
        {"UPDATE t SET a = b IS DISTINCT FROM c, id = 1 WHERE {chunk}", "the statement sets id,"},
        {"UPDATE t SET a = CASE WHEN b THEN 1 ELSE 2 END, id = 1 WHERE {chunk}",
         "the statement sets id,"},
        {"WITH w AS (UPDATE u SET a = 1) UPDATE t SET id = 1 WHERE {chunk}",
         "the statement sets id,"},
        {"MERGE INTO t USING u ON a WHEN MATCHED THEN UPDATE SET id = 1", "the statement sets id,"},
        {"INSERT INTO t SELECT 1 ON CONFLICT (a) DO UPDATE SET id = 1", "the statement sets id,"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct entry entry = {.run.sql = cases[i][0]};
        struct error error = {0};
        expect(cases[i][0], chunk_check_key(&entry, key, &error), &error, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_statement_must_be_confined_to_its_chunk),
        cmocka_unit_test(a_statement_must_keep_to_the_table_and_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

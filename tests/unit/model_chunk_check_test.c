/* The statements that could change a row of a table in more than one chunk. */
#include "base/memory.h"
#include "model/chunk.h"
#include "support/unit.h"

#define NO_CHUNK "has no {chunk}"
#define LOOSE_OR "an OR lets in rows"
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
        struct statement statement = {.sql = cases[i][0], .param_count = 1};
        struct error error = {0};
        expect(cases[i][0], chunk_check(&statement, &error), &error, cases[i][1]);
    }
}

static void a_statement_may_not_set_the_key(void **state)
{
    (void)state;
    static const char key[] =
        "{\"name\":\"t\",\"columns\":[{\"name\":\"id\"},{\"name\":\"\\\"Part\\\"\"}]}";
    static const char *const cases[][2] = {
        {"UPDATE t SET a = id, b = id + 1 WHERE id = 1"},
        {"UPDATE t SET a = f(b, id), c = ARRAY[b, id] FROM u, id"},
        {"UPDATE t SET a = CASE WHEN b THEN id END RETURNING a, id"},
        {"UPDATE t SET part = 1, \"ID\" = 2"},
        {"UPDATE other SET id = t.id FROM t"},
        {"INSERT INTO other SELECT * FROM t ON CONFLICT (a) DO UPDATE SET id = 1"},
        {"WITH w AS (UPDATE t SET a = 1) SELECT a, id FROM t"},

        {"UPDATE t SET id = id + 1", "the statement sets id,"},
        {"update ONLY public.T x set a = 1, ID = 2", "the statement sets id,"},
        {"UPDATE \"t\" SET \"Part\" = 1", "the statement sets \"Part\","},
        {"UPDATE t SET (a, id) = (1, 2)", "the statement sets id,"},
        {"UPDATE t SET a = b IS DISTINCT FROM c, id = 1", "the statement sets id,"},
        {"UPDATE t SET a = CASE WHEN b THEN 1 ELSE 2 END, id = 1", "the statement sets id,"},
        {"WITH w AS (UPDATE u SET a = 1) UPDATE t SET id = 1", "the statement sets id,"},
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
        cmocka_unit_test(a_statement_may_not_set_the_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

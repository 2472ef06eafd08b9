#include "model/statement.h"
#include "base/memory.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(memory_release) char *sql = memory_bytes(data, size);
    struct error error;
    bool plain = false;
    bool passed = statement_check(sql, &plain, &error);
    if (!passed) {
        require_message(&error);
    }

    /* What PostgreSQL skips changes nothing. */
    CLEANUP(memory_release) char *padded = memory_format("; /* /* */ */ --\r\f%s", sql);
    bool padded_plain = false;
    REQUIRE(statement_check(padded, &padded_plain, &error) == passed && padded_plain == plain);

    /* Nothing that counts as empty can hide a COMMIT behind it. */
    CLEANUP(memory_release) char *commit = memory_format("%s\nCOMMIT", sql);
    REQUIRE(!statement_is_empty(sql) || (!passed && !statement_check(commit, &plain, &error)));
    return 0;
}

#include "base/memory.h"
#include "base/size.h"
#include "support/unit.h"

static void a_size_counts_in_powers_of_1024(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t bytes;
    } cases[] = {
        {"1kB", 1024},        {"1KB", 1024},         {"20MB", 20971520},
        {"20mb/s", 20971520}, {"007GB", 7516192768}, {"999999GB", 1073740750258176},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes = 0;
        assert_true(size_parse(cases[i].text, &bytes));
        assert_int_equal(bytes, cases[i].bytes);
    }
}

static void anything_else_is_no_size(void **state)
{
    (void)state;
    static const char *const cases[] = {"",
                                        "1",
                                        "MB",
                                        "0MB",
                                        "-1MB",
                                        "+1MB",
                                        "1.5MB",
                                        "1 MB",
                                        " 1MB",
                                        "1MB ",
                                        "1M",
                                        "1B",
                                        "1TB",
                                        "1MiB",
                                        "1MB/",
                                        "1MB/h",
                                        "1MB/sec",
                                        "1000000kB",
                                        "99999999999999999999GB"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes;
        if (size_parse(cases[i], &bytes)) {
            fail_msg("\"%s\" was accepted", cases[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_counts_in_powers_of_1024),
        cmocka_unit_test(anything_else_is_no_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

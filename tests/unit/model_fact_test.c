#include "base/memory.h"
#include "model/fact.h"
#include "support/unit.h"

static void a_copy_of_a_detail_outlives_it(void **state)
{
    (void)state;
    struct detail *detail = detail_new();
    char **texts[] = {&detail->columns, &detail->rows,         &detail->notices,
                      &detail->message, &detail->error_detail, &detail->hint};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = memory_format("%zu", i);
    }
    struct detail *copy = detail_copy(detail);
    detail_free(detail);
    assert_string_equal(copy->hint, "5");
    assert_int_equal(copy->row_count, -1);
    assert_int_equal(detail_size(copy), sizeof *copy + 2 * COUNT_OF(texts));
    detail_free(copy);
}

static void words_lead_back_to_their_values(void **state)
{
    (void)state;
    for (enum event_type type = EVENT_ACCEPTED; type <= EVENT_SETTLED; type++) {
        enum event_type parsed;
        assert_true(event_type_parse(event_type_name(type), &parsed));
        assert_int_equal(parsed, type);
    }
    enum failure_code failure;
    assert_true(failure_code_parse("rolled_back", &failure));
    assert_int_equal(failure, FAILURE_ROLLED_BACK);
    assert_false(failure_code_parse("none", &failure));
    assert_false(failure_code_parse(failure_code_name(FAILURE_NONE), &failure));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_of_a_detail_outlives_it),
        cmocka_unit_test(words_lead_back_to_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdalign.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/id.h"
#include "base/memory.h"
#include "support/unit.h"

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    struct arena arena = {0};
    unsigned char *blocks[300];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        assert_string_equal(arena_string(&arena, "ab"), "ab");
        blocks[i] = arena_array(&arena, i, i % 7 == 0 ? 300 : 3);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        for (size_t at = 0; at < 3 * i; at++) {
            assert_int_equal(blocks[i][at], 0);
            blocks[i][at] = (unsigned char)i;
        }
    }
    for (size_t i = 1; i < COUNT_OF(blocks); i++) {
        assert_int_equal(blocks[i][0], i % 256);
        assert_int_equal(blocks[i][3 * i - 1], i % 256);
    }
    arena_free(&arena);
    assert_int_equal(arena.size, 0);
}

static void formatted_text_is_whole_at_every_length(void **state)
{
    (void)state;
    for (int width = 1; width < 300; width++) {
        CLEANUP(buffer_free) struct buffer buffer = {0};
        buffer_add_char(&buffer, '<');
        buffer_add_format(&buffer, "%*s", width, ">");
        assert_int_equal(buffer.length, width + 1);
        assert_string_equal(buffer.data + width, ">");
    }
}

static void integers_are_written_to_their_limits(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_add_integer(&buffer, INT64_MAX);
    buffer_add_integer(&buffer, INT64_MIN);
    buffer_add_integer(&buffer, 0);
    CLEANUP(memory_release) char *text = buffer_take(&buffer);
    assert_string_equal(text, "9223372036854775807-92233720368547758080");
    assert_string_equal(buffer_text(&buffer), "");
}

static void ids_rise_and_survive_their_text_form(void **state)
{
    (void)state;
    struct id last = id_new();
    for (int i = 0; i < 5000; i++) {
        struct id id = id_new();
        struct id parsed;
        char text[ID_TEXT_SIZE];
        assert_true(memcmp(last.bytes, id.bytes, 8) < 0);
        assert_true(id_parse(id_format(id, text), &parsed));
        assert_true(id_equal(id, parsed));
        assert_int_equal(text[14], '7');
        assert_non_null(strchr("89ab", text[19]));
        last = id;
    }
    assert_false(id_parse("0194d2c0-0000-7000-8000-00000000000g", &last));
    assert_false(id_parse("0194d2c0+0000-7000-8000-000000000000", &last));
    assert_false(id_parse("0194d2c0", &last));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(formatted_text_is_whole_at_every_length),
        cmocka_unit_test(integers_are_written_to_their_limits),
        cmocka_unit_test(ids_rise_and_survive_their_text_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

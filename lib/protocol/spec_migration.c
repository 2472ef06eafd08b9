/* An entry's `migration`. It is kept as JSON with every member, in one order, which is what
 * settle.claim_part takes and what the fingerprint covers. */
#include <string.h>

#include "base/memory.h"
#include "protocol/spec_reader.h"
#include "json/write.h"

enum member {
    VERSION,
    NAME,
    CHECKSUM,
    DIGEST,
    HISTORY,
    SCHEMA,
    INDEX,
    RESOLVES,
    PART, /* those before it are names */
    LAST,
    OUT_OF_ORDER,
    BUILDS,
    MEMBER_COUNT
};

static const char *const member_names[MEMBER_COUNT] = {
    "version", "name",     "checksum", "digest", "history",      "schema",
    "index",   "resolves", "part",     "last",   "out_of_order", "builds",
};

static bool is_version(const char *text)
{
    if (strncmp(text, "R:", 2) == 0) {
        return true;
    }
    for (;; text++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || (digits > 1 && *text == '0')) {
            return false;
        }
        text += digits;
        if (*text != '.') {
            return *text == '\0';
        }
    }
}

bool spec_read_migration(struct spec_reader *reader, const struct field *field, struct entry *entry)
{
    struct error *error = reader->error;
    struct field members[MEMBER_COUNT];
    const char *names[PART] = {[HISTORY] = "default"};
    uint32_t part = 1;
    bool last = true;
    bool out_of_order = false;
    bool builds = false;
    if (!field_is_given(field)) {
        return true;
    }
    if (!field_members(field, member_names, MEMBER_COUNT, members, error) ||
        !field_positive(&members[PART], SPEC_JOBS_MAX, &part, error) ||
        !field_boolean(&members[BUILDS], &builds, error) ||
        !field_boolean(&members[LAST], &last, error) ||
        !field_boolean(&members[OUT_OF_ORDER], &out_of_order, error)) {
        return false;
    }
    CLEANUP(arena_free) struct arena scratch = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    json_begin_object(&text, NULL);
    for (enum member i = VERSION; i < PART; i++) {
        if ((i <= DIGEST && !field_require(&members[i], error)) ||
            !field_name(&members[i], SPEC_NAME_MAX, &scratch, &names[i], error)) {
            return false;
        }
        json_put_string(&text, member_names[i], names[i]);
    }
    json_put_integer(&text, "part", part);
    json_put_boolean(&text, "last", last);
    json_put_boolean(&text, "out_of_order", out_of_order);
    json_put_boolean(&text, "builds", builds);
    json_end_object(&text);
    entry->migration = arena_string(reader->arena, text.data);
    return (names[VERSION] && is_version(names[VERSION])) ||
           field_refuse(
               &members[VERSION], error,
               "must be numbers without leading zeros, with points between them; or R: and "
               "a name");
}

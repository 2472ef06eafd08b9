#include "base/memory.h"
#include "fuzz.h"
#include "protocol/report_json.h"
#include "protocol/spec_json.h"
#include "json/write.h"

enum {
    JOBS_MAX = 1000
};

static const char *const targets[] = {"default", "t2", "t1"};
static const struct setting statements[] = {{"c", "SELECT $1"}};
static const struct catalog catalog = {targets, COUNT_OF(targets), statements,
                                       COUNT_OF(statements)};

static void describe_job(const struct spec *spec, uint32_t job, struct buffer *out)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const struct param *params = NULL;
    uint32_t count = spec_params(spec, job, STEP_UNDO, &arena, &params);
    for (uint32_t i = 0; i < count; i++) {
        REQUIRE(params[i].type != PARAM_OWN);
        REQUIRE(params[i].type != PARAM_RESULT ||
                spec_result_source(spec, job, &params[i]) < spec->job_count);
    }
    json_begin_object(out, NULL);
    report_put_job(out, spec, job, &(struct job_status){0}, NULL, NULL);
    json_end_object(out);
}

static void describe(const struct spec *spec, struct buffer *out)
{
    json_begin_array(out, NULL);
    for (uint32_t job = 0; job < spec->job_count && job < JOBS_MAX; job++) {
        describe_job(spec, job, out);
    }
    json_end_array(out);
    require_json_line(out);
}

/* Whatever is accepted comes back from storage as the same work and the same jobs. */
static void require_round_trip(const struct spec *spec, struct json group)
{
    CLEANUP(buffer_free) struct buffer document = {0};
    CLEANUP(buffer_free) struct buffer bindings = {0};
    json_put_value(&document, NULL, group);
    spec_bindings_to_json(spec, &bindings);
    struct error error;
    struct spec *stored =
        spec_from_stored(json_trusted(document.data), json_trusted(bindings.data), &error);
    REQUIRE(stored != NULL && stored->job_count == spec->job_count);
    REQUIRE(memcmp(stored->fingerprint, spec->fingerprint, SPEC_FINGERPRINT_SIZE) == 0);

    CLEANUP(buffer_free) struct buffer before = {0};
    CLEANUP(buffer_free) struct buffer after = {0};
    describe(spec, &before);
    describe(stored, &after);
    REQUIRE(strcmp(before.data, after.data) == 0);
    spec_free(stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json group;
    struct error error;
    struct spec *spec = NULL;
    if (json_check((const char *)data, size, &group, &error) &&
        json_check_content(group, "", &error)) {
        spec = spec_from_json(group, &error);
    }
    if (spec != NULL && spec_bind(spec, &catalog, &error)) {
        require_round_trip(spec, group);
    } else {
        require_message(&error);
        REQUIRE(error.code == ERROR_INVALID || error.code == ERROR_TOO_LARGE);
    }
    spec_free(spec);
    return 0;
}

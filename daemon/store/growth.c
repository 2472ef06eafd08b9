#include "store/growth.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"
#include "model/entry.h"
#include "store/growth.sql.h"

struct job_arrays {
    struct buffer jobs, kinds, values, sizes;
};

static void job_arrays_free(struct job_arrays *arrays)
{
    buffer_free(&arrays->jobs);
    buffer_free(&arrays->kinds);
    buffer_free(&arrays->values);
    buffer_free(&arrays->sizes);
}

static void add_job(struct job_arrays *arrays, uint32_t job, const struct grown_job *grown)
{
    pg_array_add(&arrays->jobs, pg_integer(job));
    pg_array_add(&arrays->kinds, pg_text((char[]){(char)grown->kind, '\0'}));
    pg_array_add(&arrays->values, pg_text(grown->values));
    pg_array_add(&arrays->sizes, pg_bigint(grown->size));
}

static void store_part(struct pg_request *request, const struct progress_row *progress,
                       int64_t owner, const struct spec *spec, const struct cut_part *part)
{
    const struct cut *cut = part->cut;
    CLEANUP(job_arrays_free) struct job_arrays arrays = {0};
    for (size_t i = part->from; i < part->end; i++) {
        add_job(&arrays, part->first_job + (uint32_t)i - 1, &cut->jobs[i]);
    }
    if (part->end == cut->count) {
        add_job(&arrays, cut->job, &cut->jobs[0]);
    }
    pg_request_query(
        request, SQL(write_grown_jobs, OWNED_VALUES(progress, owner), .cut = pg_integer(cut->job),
                     .target = pg_integer(spec_target_of(spec, cut->job)),
                     .table_key = pg_text(cut->table_key), .jobs = pg_array(&arrays.jobs),
                     .kinds = pg_array(&arrays.kinds), .values = pg_array(&arrays.values),
                     .sizes = pg_array(&arrays.sizes)));
}

void store_growth(struct pg_request *request, const struct progress_row *progress, int64_t owner,
                  const struct spec *spec, const struct cut_part *part)
{
    const struct counts *counts = progress->counts;
    if (part && part->cut) {
        store_part(request, progress, owner, spec, part);
    }
    pg_request_query(request, SQL(write_growth, OWNED_VALUES(progress, owner),
                                  .grows_by = pg_text(entry_expansion_name(spec->entries)),
                                  .total = pg_integer(counts->total),
                                  .table_rows = pg_bigint(counts->table_rows),
                                  .table_rows_done = pg_bigint(counts->table_rows_done)));
}

static const char *take_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return *text ? text : NULL;
}

bool growth_unpack(struct spec *spec, const struct buffer *packed)
{
    for (const char *at = packed->data; packed->length > 0 && at < packed->data + packed->length;) {
        uint64_t numbers[3];
        memcpy(numbers, at, sizeof numbers);
        at += sizeof numbers;
        uint64_t job = be64toh(numbers[0]);
        uint64_t target = be64toh(numbers[1]);
        if (!spec->growth || job > spec->job_count || target >= spec->target_count) {
            return false;
        }
        struct grown_job grown = {NULL, (int64_t)be64toh(numbers[2]), (uint32_t)target,
                                  (uint8_t)*at++};
        grown.values = take_text(&at);
        growth_put(spec->growth, (uint32_t)job, grown, take_text(&at));
    }
    return true;
}

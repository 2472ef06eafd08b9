/* A group document to a spec. Safe to call from any thread; the spec keeps no pointer into the
 * text. */
#pragma once

#include "base/buffer.h"
#include "model/spec.h"
#include "json/read.h"

/* The version of the group document and bindings as they are stored. */
enum {
    SPEC_FORMAT = 1
};

/* Validates all that needs no catalog and computes the fingerprint. `group` has passed
 * json_check_content. Returns an unbound spec, or NULL. */
struct spec *spec_from_json(struct json group, struct error *error);

/* Writes what spec_bind fixed, to be stored beside the document:
 * {"entries": [{"first_job", "row_count", "targets": [names], "sql", "undo_sql"}]}, with `sql` and
 * `undo_sql` only for calls. A member "admin" is true if the submitter was one, and "grows" if the
 * group does. Each follow-up has bindings of its own, under its name. */
void spec_bindings_to_json(const struct spec *spec, struct buffer *out);

/* The bound spec of a stored group, whatever the configuration is now. */
struct spec *spec_from_stored(struct json group, struct json bindings, struct error *error);

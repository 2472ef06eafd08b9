/* New statements for a group that is stored. They are kept beside its document, as an object for
 * each entry that changes, and laid over its spec in order at each loading:
 *
 *   {"entry", "sql" | "script" | "call", "file", "line", "called_sql", "undo", "undo_called_sql"}
 *
 * `undo` is as in a document. An object has the members of the statement, of the undo or of both.
 */
#pragma once

#include "base/buffer.h"
#include "model/spec.h"

enum {
    REVISION_BYTES_MAX = 1024 * 1024
};

/* Zeroed to begin with, apart from what is asked. The caller frees the buffer. */
struct revision {
    bool refreshes;  /* a named statement takes the text that `asked` has for it */
    bool undos_only; /* of those, only the undos do */

    struct buffer text; /* the objects, with commas between; empty if nothing changes */
    bool changes_run, changes_undo;
};

/* Gives `spec` the statements of `asked`, which is bound, and writes what that changes. Refuses if
 * the two then differ in any other part of their work. */
bool revision_make(struct spec *spec, const struct spec *asked, struct revision *out,
                   struct error *error);
/* `changes` is an array of such objects, or NULL. False if they do not fit the spec. */
bool revision_apply(struct spec *spec, const char *changes);
/* Whether `asked` is the work that `spec` was submitted as, or the work that it is now. */
bool revision_is_same_work(const struct spec *spec, const struct spec *asked);

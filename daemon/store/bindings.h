/* SQL that reads a spec's bindings. */
#pragma once

/* The names of the targets of the spec `s`, each once, as the text of a JSON array. */
#define TARGETS_OF_SPEC                                                                            \
    "(SELECT coalesce(jsonb_agg(DISTINCT name), '[]')::text"                                       \
    " FROM jsonb_path_query(s.bindings::jsonb, '$.entries[*].targets[*]') name)"

/* The rules that a spec must keep beyond the form of each field. Every message begins with the
 * path of the field at fault. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "model/spec.h"

/* All that can be told before the spec is bound. */
bool spec_validate(const struct spec *spec, struct error *error);

/* Refuses a field that would do nothing. A replay of an accepted group is not held to this.
 */
bool spec_validate_no_unused_fields(const struct spec *spec, struct error *error);
/* Refuses what a script may not hold. A replay is not held to this either, and the rules are
 * applied again when the script runs. */
bool spec_validate_scripts(const struct spec *spec, struct error *error);

/* Parts of spec_validate. */
bool spec_validate_setting(struct setting setting, struct error *error);
bool spec_validate_no_cycles(const struct spec *spec, struct error *error);
bool spec_validate_growth(const struct spec *spec, struct error *error);
bool spec_validate_guards(const struct spec *spec, struct error *error);
bool entry_validate_keys(const struct entry *entry, struct error *error);

/* Part of spec_bind: no job key occurs twice on one target. */
bool spec_validate_distinct_keys(const struct spec *spec, struct error *error);
/* Part of spec_bind: each statement, named or not, suits its entry's `table`, `repeat` and
 * `expect_rows`. */
bool spec_validate_bound_statements(const struct spec *spec, struct error *error);

/* Giving a stored group the fields that a later document of the same work states. */
#pragma once

#include "model/spec.h"

/* What `asked` leaves out stays as it is. Refuses a stated field that differs and can never change.
 * Afterwards `spec` points into `asked`. */
bool spec_merge(struct spec *spec, const struct spec *asked, struct error *error);

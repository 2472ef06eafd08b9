/* What makes two submits the same work. A fingerprint is stored with each group, so what is hashed
 * and how may change only together with the version, which is its first byte.
 *
 * Version 1 is BLAKE2b-256 of the following. A count is 4 bytes and a bound 8, both little-endian;
 * a flag is the byte 0 or 1; a text is its length as a count, then its bytes.
 *
 *   work       text(mode) flag(continue) flag(atomic) count entry...
 *   entry      statement expansion flag(key) [text] flag(undo) [statement]
 *              count count(after)... count text(target)... flag(transactional)
 *   statement  ('q' text(sql) | 'p' text(script) | 'c' text(call)) count parameter...
 *   expansion  '1' | 'e' count(rows) count(width) parameter... | 'r' from to step
 *   parameter  'r' count(entry) text(column) | 'p' count(from 0) | value
 *   value      'n' | 'b' text | '#' text | 's' text | '[' value... ']' | '{' ('s' text value)...
 * '}'
 *
 * Strings are decoded, numbers are as written, and an object's members are in the order of their
 * names' bytes. */
#pragma once

#include <stdint.h>

#include "model/spec.h"

/* Reads nothing that spec_bind sets. */
void fingerprint_compute(const struct spec *spec, uint8_t fingerprint[SPEC_FINGERPRINT_SIZE]);

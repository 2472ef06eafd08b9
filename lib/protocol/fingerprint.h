/* What makes two submits the same work. A fingerprint is stored with each group, so what is hashed
 * and how may change only together with the version, which is its first byte.
 *
 * Version 2 is BLAKE2b-256 of the following. A count is 4 bytes and a bound 8, both little-endian;
 * a flag is the byte 0 or 1; a text is its length as a count, then its bytes.
 *
 *   work       text(mode) flag(continue) flag(atomic) count entry... follow-up...
 *   follow-up  'f', the byte 0 (then), 1 (catch) or 2 (finally), the fingerprint of its group
 *   entry      statement expansion ['m' text(migration)] flag(key) [text] flag(undo) [statement]
 *              count count(after)... count text(target)... flag(transactional) setting...
 *   statement  ('q' text(sql) | 'p' text(script) | 'c' text(call)) count parameter...
 *   expansion  '1' | 'e' count(rows) count(width) parameter... | 'r' from to step
 *              | 'd' text(from) text(to) text(interval) | 'q' text(query)
 *              | 't' text(table) text(by, or nothing) | 'u'
 *   parameter  'r' count(entry) text(column) | 'p' count(from 0) | value
 *   setting    's' text(name in lower case) text(value)
 *   value      'n' | 'b' text | '#' text | 's' text | '[' value... ']' | object
 *   object     '{' ('s' text value)... '}'
 *
 * Strings are decoded, numbers are as written, and an object's members are in the order of their
 * names' bytes. The SQL of an entry that has a `file` is given plain line ends first.
 * The settings are those of settings_of_work. Version 1 left them out, so a group
 * that has one is compared by its document. */
#pragma once

#include <stdint.h>

#include "model/spec.h"

enum {
    FINGERPRINT_VERSION = 2
};

/* What counts of an entry, in the order in which it is hashed. */
enum work_part {
    PART_STATEMENT,
    PART_PARAMS,
    PART_EXPANSION,
    PART_KEY,
    PART_UNDO,
    PART_AFTER,
    PART_TARGETS,
    PART_TRANSACTIONAL,
    PART_SETTINGS,
};

struct part_digest {
    uint8_t bytes[20];
};

/* Reads nothing that spec_bind sets. */
void fingerprint_compute(const struct spec *spec, uint8_t fingerprint[SPEC_FINGERPRINT_SIZE]);
/* BLAKE2b-160 of one part. Job keys store those of the statement and the settings. */
struct part_digest fingerprint_part(const struct entry *entry, enum work_part part);
bool fingerprint_part_differs(const struct entry *one, const struct entry *other,
                              enum work_part part);
bool fingerprint_same_param(const struct param *one, const struct param *other);

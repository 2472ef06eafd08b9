#include "model/trace_parent.h"

#include <stdlib.h>
#include <string.h>

/* Copies a field of exactly `digits` digits, and moves past it and the dash that follows. */
static bool take_field(const char **at, size_t digits, char *field)
{
    if (strspn(*at, "0123456789abcdef") != digits || ((*at)[digits] && (*at)[digits] != '-')) {
        return false;
    }
    memcpy(field, *at, digits);
    field[digits] = '\0';
    *at += digits + ((*at)[digits] == '-');
    return true;
}

static bool is_zero(const char *id)
{
    return id[strspn(id, "0")] == '\0';
}

bool trace_parent_parse(const char *text, struct trace_parent *parent)
{
    char version[3], flags[3];

    if (!take_field(&text, 2, version) || !take_field(&text, TRACE_ID_DIGITS, parent->trace_id) ||
        !take_field(&text, SPAN_ID_DIGITS, parent->span_id) || !take_field(&text, 2, flags)) {
        return false;
    }
    parent->unsampled = (strtoul(flags, NULL, 16) & 1) == 0;
    /* A later version may have further fields. */
    bool goes_on = text[-1] == '-';
    return strcmp(version, "ff") != 0 && !(goes_on && is_zero(version)) &&
           !is_zero(parent->trace_id) && !is_zero(parent->span_id);
}

/* The names of PostgreSQL's own types, whose oids never change. */
#pragma once

#include <libpq-fe.h>

/* As format_type gives it. NULL for a type that a database has made, and for internal ones. */
const char *pg_type_name(Oid type);

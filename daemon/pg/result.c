#include <stdio.h>
#include <string.h>

#include "pg/connection.h"

const char *pg_sqlstate(const PGresult *result)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return sqlstate ? sqlstate : "";
}

bool pg_has_sqlstate(const PGresult *result, const char *sqlstate)
{
    return strcmp(pg_sqlstate(result), sqlstate) == 0;
}

bool pg_is_disk_failure(const char *sqlstate)
{
    return strcmp(sqlstate, "53100") == 0 || strcmp(sqlstate, "58030") == 0;
}

void pg_error_from(struct error *error, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    error_set(error, ERROR_UNAVAILABLE, "%s",
              message ? message : PQresStatus(PQresultStatus(result)));
    snprintf(error->sqlstate, sizeof error->sqlstate, "%s", pg_sqlstate(result));
}

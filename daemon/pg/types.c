#include "pg/types.h"

#include "base/memory.h"

#define TYPE(oid, array_oid, name)                                                                 \
    {                                                                                              \
        oid, array_oid, name, name "[]"                                                            \
    }

static const struct {
    Oid oid, array_oid;
    const char *name, *array_name;
} types[] = {
    TYPE(16, 1000, "boolean"),
    TYPE(17, 1001, "bytea"),
    TYPE(18, 1002, "\"char\""),
    TYPE(19, 1003, "name"),
    TYPE(20, 1016, "bigint"),
    TYPE(21, 1005, "smallint"),
    TYPE(23, 1007, "integer"),
    TYPE(24, 1008, "regproc"),
    TYPE(25, 1009, "text"),
    TYPE(26, 1028, "oid"),
    TYPE(27, 1010, "tid"),
    TYPE(28, 1011, "xid"),
    TYPE(29, 1012, "cid"),
    TYPE(114, 199, "json"),
    TYPE(142, 143, "xml"),
    TYPE(600, 1017, "point"),
    TYPE(601, 1018, "lseg"),
    TYPE(602, 1019, "path"),
    TYPE(603, 1020, "box"),
    TYPE(604, 1027, "polygon"),
    TYPE(628, 629, "line"),
    TYPE(650, 651, "cidr"),
    TYPE(700, 1021, "real"),
    TYPE(701, 1022, "double precision"),
    TYPE(718, 719, "circle"),
    TYPE(774, 775, "macaddr8"),
    TYPE(790, 791, "money"),
    TYPE(829, 1040, "macaddr"),
    TYPE(869, 1041, "inet"),
    TYPE(1042, 1014, "character"),
    TYPE(1043, 1015, "character varying"),
    TYPE(1082, 1182, "date"),
    TYPE(1083, 1183, "time without time zone"),
    TYPE(1114, 1115, "timestamp without time zone"),
    TYPE(1184, 1185, "timestamp with time zone"),
    TYPE(1186, 1187, "interval"),
    TYPE(1266, 1270, "time with time zone"),
    TYPE(1560, 1561, "bit"),
    TYPE(1562, 1563, "bit varying"),
    TYPE(1700, 1231, "numeric"),
    TYPE(2205, 2210, "regclass"),
    TYPE(2206, 2211, "regtype"),
    TYPE(2249, 2287, "record"),
    TYPE(2278, 0, "void"),
    TYPE(2950, 2951, "uuid"),
    TYPE(3220, 3221, "pg_lsn"),
    TYPE(3614, 3643, "tsvector"),
    TYPE(3615, 3645, "tsquery"),
    TYPE(3802, 3807, "jsonb"),
    TYPE(3904, 3905, "int4range"),
    TYPE(3906, 3907, "numrange"),
    TYPE(3908, 3909, "tsrange"),
    TYPE(3910, 3911, "tstzrange"),
    TYPE(3912, 3913, "daterange"),
    TYPE(3926, 3927, "int8range"),
    TYPE(4072, 4073, "jsonpath"),
    TYPE(4451, 6150, "int4multirange"),
    TYPE(4532, 6151, "nummultirange"),
    TYPE(4533, 6152, "tsmultirange"),
    TYPE(4534, 6153, "tstzmultirange"),
    TYPE(4535, 6155, "datemultirange"),
    TYPE(4536, 6157, "int8multirange"),
    TYPE(5069, 271, "xid8"),
};

const char *pg_type_name(Oid type)
{
    for (size_t i = 0; i < COUNT_OF(types) && type != InvalidOid; i++) {
        if (types[i].oid == type || types[i].array_oid == type) {
            return types[i].oid == type ? types[i].name : types[i].array_name;
        }
    }
    return NULL;
}

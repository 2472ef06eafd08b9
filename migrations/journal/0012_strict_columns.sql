-- PostgreSQL 18 plans a SQL function with the value of its argument, and array_fill fails there on
-- the NULL that the WHERE is meant to keep from it.
ALTER FUNCTION settle.column_types(text) STRICT;

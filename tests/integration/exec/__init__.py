"""One job on one connection: its statements, its transaction, its commit and its session."""

# What a job does through this function cannot be seen in its SQL.
RUN = "CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END'"

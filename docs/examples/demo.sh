#!/usr/bin/env bash
# A tour with real commands, also run by ./dev demo. It stops if one does not end as the text says it will.
set -euo pipefail
# shellcheck source=docs/examples/throwaway.sh
. "$(dirname "$0")/throwaway.sh"

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR-} ]]; then
    bold=$'\e[1m' plain=$'\e[0m'
fi

# chapter TITLE TEXT...
chapter() {
    printf '\n\n%s%s%s\n' "$bold" "$1" "$plain"
    printf '%s\n' "${@:2}"
}

# show STATUS COMMAND: prints a command line, runs it and checks its exit status.
show() {
    local status=0
    printf '\n%s$ %s%s\n' "$bold" "$2" "$plain"
    eval "$2" 2>&1 || status=$?
    ((status == 0)) || echo "(exit status $status)"
    if ((status != $1)); then
        echo "demo: expected exit status $1" >&2
        exit 1
    fi
}

sql() {
    psql --no-psqlrc --quiet --tuples-only --no-align --command "$1"
}

# saved_is CUSTOMER TEXT: whether exactly these parts have been saved.
saved_is() {
    [[ $(sql "SELECT string_agg(part, ' ' ORDER BY part) FROM saved WHERE customer = $1") == "$2" ]]
}

# show_saved CUSTOMER TEXT
show_saved() {
    show 0 "psql -XAtc 'SELECT count(*), array_agg(part) FROM saved WHERE customer = $1'"
    if ! saved_is "$1" "$2"; then
        echo "demo: expected the table to hold: $2" >&2
        exit 1
    fi
}

a_job_sleeps() {
    [[ -n $(sql "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'") ]]
}

throwaway_start
sql "CREATE TABLE saved (customer int, part text);
     CREATE FUNCTION save(customer int, part text, seconds float = 0) RETURNS text
     BEGIN ATOMIC
         SELECT pg_sleep(seconds);
         INSERT INTO saved VALUES (customer, part) RETURNING saved.part;
     END;
     CREATE FUNCTION refuse(part text, seconds float) RETURNS void LANGUAGE plpgsql AS
     'BEGIN PERFORM pg_sleep(seconds); RAISE ''invalid %'', part; END'"
echo "A private PostgreSQL and settled are running in $throwaway."
echo "save(customer, part, seconds) sleeps, then inserts into a table with no unique constraint."

chapter "1. A group that succeeds" "Two jobs under one key, each in a transaction of its own."
signup="settle run -k signup-1 -c \"SELECT save(1, 'settings')\" -c \"SELECT save(1, 'limits')\""
show 0 "$signup"

chapter "2. The same key again" "The first answer is replayed, and nothing is applied twice."
show 0 "$signup"
show_saved 1 "limits settings"

chapter "3. One job fails, and the slower two continue" \
    "The group is rejected at the first failure. The report says what was applied after that."
show 3 "settle run -k profile-2 -j 3 --on-verdict continue \\
    -c \"SELECT refuse('settings', 0.3)\" \\
    -c \"SELECT save(2, 'limits', 1)\" -c \"SELECT save(2, 'history', 1.5)\""
show_saved 2 "history limits"

chapter "4. One job fails, and the slower two are cancelled on the server" \
    "This is the default. They would each have taken a minute."
show 1 "settle run -k profile-3 -j 3 \\
    -c \"SELECT refuse('settings', 0.3)\" \\
    -c \"SELECT save(3, 'limits', 60)\" -c \"SELECT save(3, 'history', 60)\""
show_saved 3 ""

chapter "5. An abort that comes after one job has committed" \
    "Cancellation is not rollback: the first job stays applied, and is reported so."
show 0 "settle run -k profile-4 --detach \\
    -c \"SELECT save(4, 'settings')\" -c \"SELECT save(4, 'history', 60)\""
await "the second job to run" a_job_sleeps
await "the first job to commit" saved_is 4 settings
show 0 "settle abort profile-4 --reason 'the customer left' >/dev/null"
show 3 "settle wait profile-4"
show_saved 4 "settings"

chapter "6. kill -9 in the middle of a group" \
    "The next daemon ends the old backends, reads the journal and runs only what did not commit."
show 0 "settle run -k profile-5 --detach -c \"SELECT save(5, 'settings')\" \\
    -c \"SELECT save(5, 'limits', 2)\" -c \"SELECT save(5, 'history')\""
await "the first job to commit" saved_is 5 settings
printf '\n%s$ kill -9 %s; settled &%s\n' "$bold" "$(<"$throwaway/settled.pid")" "$plain"
stop_daemon KILL
start_daemon
show 0 "settle wait profile-5"
show_saved 5 "history limits settings"

chapter "That is all" "To try it yourself: eval \"\$($sandbox_command)\"" \
    "That also prints a link to the dashboard, which shows all of this in a browser."

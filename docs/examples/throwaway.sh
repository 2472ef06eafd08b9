# shellcheck shell=bash
# A private PostgreSQL and a daemon in the temporary folder $throwaway.
# Settle's programs come from $SETTLE_BUILD, which ./dev sets, or else from the PATH.

examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=docs/examples/postgresql_bin.sh
. "$examples/postgresql_bin.sh"

pg_bin=$(postgresql_bin)
if [[ ! -x $pg_bin/initdb ]]; then
    echo "PostgreSQL's initdb was not found. Install the server, or name the folder of its" \
        "programs in SETTLE_PG_BIN." >&2
    exit 1
fi

# shellcheck disable=SC2034 # The scripts that source this file print sandbox_command.
if [[ -n ${SETTLE_BUILD-} ]]; then
    settle_bin=$SETTLE_BUILD
    sandbox_command='./dev sandbox'
elif settled=$(command -v settled); then
    settle_bin=$(dirname "$settled")
    printf -v sandbox_command %q "$examples/sandbox.sh"
else
    echo "settled was not found. Add the folder that it is installed in to the PATH." >&2
    exit 1
fi

# PostgreSQL refuses to run as root.
as_owner() {
    if ((EUID == 0)); then
        (cd / && setpriv --reuid postgres --regid postgres --init-groups "$@")
    else
        "$@"
    fi
}

throwaway_exports() {
    printf 'export %s=%q\n' SETTLE_SOCKET "$throwaway/settle.sock" PGHOST "$throwaway/pg" \
        PGPORT 5432 PGUSER app PGDATABASE app
    printf 'export PATH=%q:%q:"%s"\n' "$settle_bin" "$pg_bin" "\$PATH"
}

start_postgresql() {
    install -d --mode=700 "$throwaway/pg"
    if ((EUID == 0)); then
        chown postgres "$throwaway/pg"
    fi
    as_owner "$pg_bin/initdb" --pgdata "$throwaway/pg/data" --username=postgres --auth=trust \
        --encoding=UTF8 --locale=C --no-sync >/dev/null
    as_owner "$pg_bin/pg_ctl" start --silent --pgdata "$throwaway/pg/data" \
        --log "$throwaway/pg/log" --options "-c listen_addresses= -k '$PGHOST'" >/dev/null
    psql --no-psqlrc --quiet --username=postgres --dbname=postgres \
        -c 'CREATE ROLE app LOGIN' -c 'CREATE DATABASE app OWNER app'
}

# await WHAT COMMAND...: repeats the command until it succeeds, for half a minute at most.
await() {
    local deadline=$((SECONDS + 30))
    until "${@:2}" &>/dev/null; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for $1; the daemon's log ends:" >&2
            tail "$throwaway/settled.log" >&2
            return 1
        fi
        sleep 0.02
    done
}

# The dashboard is on a loopback port that nothing has, for a token that only the link holds.
configure_daemon() {
    local port made
    until port=$((20000 + RANDOM % 10000)) && ! grep -qsi ":$(printf %04x $port) " /proc/net/tcp{,6}; do
        :
    done
    made=$(settle token sandbox --json)
    install --mode=600 /dev/stdin "$throwaway/link" \
        <<<"http://127.0.0.1:$port/#token=$(grep -o 'settle_[A-Za-z0-9_-]*' <<<"$made")"
    cat >"$throwaway/settled.conf" <<END
listen = "$port"
token sandbox { hash = "$(grep -o 'sha256:[0-9a-f]*' <<<"$made")" }
allow sandbox {
    users = {"$EUID"}  roles = {"app", "postgres"}  tokens = {"sandbox"}
    targets = {"*"}  statements = {"*"}  sql = true  admin = true
}
END
}

start_daemon() {
    setsid settled --config "$throwaway/settled.conf" --database dbname=app \
        --socket "$SETTLE_SOCKET" </dev/null &>>"$throwaway/settled.log" &
    echo $! >"$throwaway/settled.pid"
    disown
    await "the daemon to start" settle list
}

# Its pid may have gone to another program since, so the command line is what identifies it.
daemon_is_running() {
    grep -qsF "$throwaway/settle.sock" "/proc/$(<"$throwaway/settled.pid")/cmdline"
}

daemon_is_gone() {
    ! daemon_is_running
}

# stop_daemon SIGNAL
stop_daemon() {
    if [[ -e $throwaway/settled.pid ]] && daemon_is_running; then
        kill "-$1" "$(<"$throwaway/settled.pid")"
        await "the daemon to stop" daemon_is_gone
    fi
}

# Everything is removed again when the shell exits, unless it clears its EXIT trap.
throwaway_start() {
    throwaway=$(mktemp -d --tmpdir settle-sandbox.XXXXXX)
    trap throwaway_stop EXIT
    chmod 711 "$throwaway"
    # The caller's own libpq variables could lead to a real database.
    unset "${!PG@}"
    eval "$(throwaway_exports)"
    start_postgresql
    configure_daemon
    start_daemon
}

throwaway_stop() {
    stop_daemon KILL
    if as_owner "$pg_bin/pg_ctl" status --pgdata "$throwaway/pg/data" &>/dev/null; then
        as_owner "$pg_bin/pg_ctl" stop --silent --mode=immediate --pgdata "$throwaway/pg/data"
    fi
    rm -rf "$throwaway"
}

#!/usr/bin/env bash
# ./dev sandbox [stop]: leaves a throwaway PostgreSQL and a daemon running, and prints what to export.
set -euo pipefail
# shellcheck source=docs/examples/throwaway.sh
. "$(dirname "$0")/throwaway.sh"

link=$SETTLE_BUILD/sandbox
throwaway=$(readlink "$link" || true)

if (($#)) && [[ $* != stop ]]; then
    echo "usage: ./dev sandbox [stop]" >&2
    exit 2
elif (($#)); then
    if [[ -O $throwaway ]]; then
        throwaway_stop
    fi
    rm -f "$link"
    echo "No sandbox is running now." >&2
    exit
fi

if [[ ! -O $throwaway ]] || daemon_is_gone; then
    if [[ -O $throwaway ]]; then
        throwaway_stop
    fi
    throwaway_start
    ln -sfn "$throwaway" "$link"
    trap - EXIT
fi
throwaway_exports
cat >&2 <<END

The sandbox is running. With the exports in force (eval "\$(./dev sandbox)"), try:
    settle run -k hello -c 'SELECT now()'
    psql -c 'TABLE settle.journal'
The daemon's log is $throwaway/settled.log. Remove it all with ./dev sandbox stop.
END

#!/usr/bin/env bash
# Leaves a throwaway PostgreSQL and a daemon running, and prints what to export. With the argument
# "stop" it removes them. ./dev sandbox runs this script.
set -euo pipefail
# shellcheck source=docs/examples/throwaway.sh
. "$(dirname "$0")/throwaway.sh"

# A later run finds the sandbox by this link.
link=${SETTLE_BUILD:-${XDG_STATE_HOME:-$HOME/.local/state}/settle}/sandbox
throwaway=$(readlink "$link" || true)

if (($#)) && [[ $* != stop ]]; then
    echo "usage: $sandbox_command [stop]" >&2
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
    mkdir -p "$(dirname "$link")"
    ln -sfn "$throwaway" "$link"
    trap - EXIT
fi
throwaway_exports
cat >&2 <<END

The sandbox is running. With the exports in force (eval "\$($sandbox_command)"), try:
    settle run -k hello -c 'SELECT now()'
    psql -c 'TABLE settle.journal'
This link signs a browser in to the dashboard:
    $(<"$throwaway/link")
The daemon's log is $throwaway/settled.log. Remove it all with $sandbox_command stop.
END

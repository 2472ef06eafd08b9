# shellcheck shell=bash

# Prints the folder of PostgreSQL's programs, or nothing.
postgresql_bin() {
    if [[ -n ${SETTLE_PG_BIN-} ]]; then
        echo "$SETTLE_PG_BIN"
    else
        { compgen -G '/usr/lib/postgresql/*/bin/initdb' || true; } | sort -V | tail -n 1 |
            sed 's,/initdb$,,'
    fi
}

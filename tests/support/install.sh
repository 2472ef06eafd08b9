# shellcheck shell=bash
# Sourced by ./dev and the scripts behind it: installs Debian packages and builds Settle.
# All of it talks on standard error, so that a caller's standard output stays its own.

SETTLE_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=docs/examples/postgresql_bin.sh
. "$SETTLE_ROOT/docs/examples/postgresql_bin.sh"

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "dev: this takes root, and there is no sudo: $*" >&2
        return 1
    fi
}

is_installed() {
    if [[ $1 == postgresql ]]; then
        [[ -n $(postgresql_bin) ]] && { ((EUID != 0)) || id postgres &>/dev/null; }
    else
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
    fi
}

# Left alone, Debian starts each server that it installs, and gives PostgreSQL a cluster on port
# 5432. We want only the programs, so two files forbid both for as long as apt runs.
install_without_services() (
    temporary=()
    trap 'as_root rm -f "${temporary[@]}"' EXIT
    place() {
        [[ -e $1 ]] && return
        temporary+=("$1")
        printf '%s\n' "${@:2}" | as_root install -D --mode=755 /dev/stdin "$1"
    }
    place /usr/sbin/policy-rc.d '#!/bin/sh' 'exit 101'
    place /etc/postgresql-common/createcluster.d/settle-dev.conf 'create_main_cluster = false'
    # One broken source fails the update. If it is one that we need, the installation says so.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -qq --yes --no-install-recommends --no-upgrade \
        -o DPkg::Lock::Timeout=120 "$@" </dev/null
)

# need PACKAGE...
need() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "dev: this is not Debian; install the equivalents of ${missing[*]}" \
            "and build with cmake" >&2
        return 1
    fi
    echo "dev: installing the missing packages: ${missing[*]}" >&2
    install_without_services "${missing[@]}" >&2
}

# need_set NAME...: the packages that tests/support/packages lists under these names.
need_set() {
    local packages
    mapfile -t packages < <(awk -v sets=" $* " 'NF == 2 && index(sets, " " $1 " ") { print $2 }' \
        "$SETTLE_ROOT/tests/support/packages" | sort -u)
    need "${packages[@]}"
}

# A recipe is tested against pg_cron, whose package is named for the server's major version. The
# test is skipped for a server that is not Debian's, or for which apt has no such package.
need_pg_cron() {
    [[ $(postgresql_bin) =~ ^/usr/lib/postgresql/([0-9]+)/bin/?$ ]] || return 0
    local package=postgresql-${BASH_REMATCH[1]}-cron
    is_installed "$package" && return
    apt-cache show "$package" &>/dev/null || as_root apt-get update -qq >&2 || true
    if apt-cache show "$package" &>/dev/null; then
        need "$package"
    fi
}

# build_in FOLDER CMAKE_OPTION...: leaves the folder's path in SETTLE_BUILD.
build_in() {
    export SETTLE_BUILD=$SETTLE_ROOT/$1
    echo "dev: building in $1/" >&2
    cmake -S "$SETTLE_ROOT" -B "$SETTLE_BUILD" -G Ninja "${@:2}" >/dev/null
    cmake --build "$SETTLE_BUILD" -- --quiet >&2
}

build_release() {
    need_set build
    build_in build-release -DCMAKE_BUILD_TYPE=RelWithDebInfo
}

build_test() {
    need_set build test
    need_pg_cron
    build_in build-test -DCMAKE_BUILD_TYPE=Debug -DSETTLE_SANITIZE=ON -DSETTLE_WERROR=ON \
        -DSETTLE_TESTS=ON
}

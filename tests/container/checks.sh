# shellcheck shell=bash
# What the container tests assert with. A failed check fails the script, under `set -e`.

gives() { [[ $("${@:2}") == "$1" ]]; }
differs() { [[ $("${@:2}") != "$1" ]]; }
says() { [[ $("${@:2}" 2>&1) == *"$1"* ]]; }

# expect WANTED COMMAND...
expect() {
    local found
    found=$("${@:2}")
    [[ $found == "$1" ]] || { echo "${*:2}: expected '$1', found '$found'"; false; }
}

fails() {
    if "$@" >/dev/null 2>&1; then
        echo "$*: expected a failure"
        false
    fi
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "$*: never true"; false; }
        sleep 0.1
    done
}

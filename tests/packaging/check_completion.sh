#!/usr/bin/env bash
# Usage: check_completion.sh IOGAUGE
set -euo pipefail
# shellcheck source=../../packaging/iogauge.bash
source "$(dirname "$0")/../../packaging/iogauge.bash"
iogauge=$1

# The words that are offered, then those that have been typed.
expect() {
    local wanted=$1
    COMP_WORDS=("$iogauge" "${@:2}")
    COMP_CWORD=$(($# - 1))
    _iogauge "$iogauge" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    [[ ${COMPREPLY[*]} == "$wanted" ]] || { echo "after '${*:2}': expected '$wanted', got '${COMPREPLY[*]}'" >&2 && exit 1; }
}

expect "run report" r
expect "--output" run --ou
expect "--stacks" run --stac
expect "log log_detailed" run --level lo
expect "perfetto" export results --to p
expect "always" run --stage al
expect "csv" diff a b --format c
expect "add" jobs a
expect "--since" jobs report --si
expect "users" jobs report --view u
expect "" i
expect "otf2" export results --to o
expect "" report resu
expect "" run -- ls --le

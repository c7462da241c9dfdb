#!/usr/bin/env bash
# Installs from scratch, removes the build, moves the prefix, and uses what is left.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -f "$scratch/writer"; wait; rm -rf "$scratch"' EXIT
cd "$scratch"

expect() {
    [[ $2 =~ $1 ]] || { printf 'expected /%s/ in:\n%s\n' "$1" "$2" >&2 && exit 1; }
}

IOGAUGE_BUILD_DIR=$scratch/build "$root/scripts/install" "$scratch/installed"
rm -rf build
mv installed moved
unset LD_LIBRARY_PATH
export PATH=$scratch/moved/bin:$PATH PKG_CONFIG_PATH=$scratch/moved/lib/pkgconfig

head -c 10000 /dev/zero >input
iogauge run -q -o copied -- dd if=input of=output bs=1000 status=none
expect "$scratch/output,0,10000,0,10,1," "$(iogauge report copied --view files --format csv)"

read -ra flags <<<"$(pkg-config --define-prefix --cflags --libs papi)"
cc -o count_reads "$root/examples/count_reads.c" "${flags[@]}" -Wl,-rpath,"$scratch/moved/lib"
expect $'READ_BYTES 10000\n.*READ_CALLS 4\n.*READ_SHORT 1$' "$(./count_reads input)"

# Gives its pid, then writes ten bytes at a time for as long as this script exists.
cat >writer <<'END'
echo $$ >"$1.pid"
while [ -e writer ]; do printf 0123456789; sleep 0.01; done >"$1.out"
END
iogauge run -q -o sampled -- sh writer recorded &
sh writer trapped &
for writer in recorded trapped; do
    timeout 60 sh -c "until [ -s $writer.out ]; do sleep 0.01; done"
    # /proc cannot give this event, so the component must find the recording or the moved command.
    event=iogauge:::POSIX_BYTES_WRITTEN:pid=$(<"$writer.pid"):window=1000
    expect "$event :[[:space:]]+[1-9][0-9]*0[[:space:]]" "$(papi_command_line "$event" 2>&1)"
done

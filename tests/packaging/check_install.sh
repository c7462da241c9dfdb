#!/usr/bin/env bash
# Installs the last commit in one of three ways, removes the source and the build, moves the prefix, and uses what is
# left. The tarball is built without any optional part. Usage: check_install.sh clone|tarball|package
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -f "$scratch/writer"; wait; rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH IOGAUGE_BUILD_DIR
# The same options let a compiler cache help.
as_tested=(-Dwerror=true -Ddebug=false)
if command -v ccache >/dev/null; then
    CCACHE_DIR=$(ccache --get-config cache_dir)
    export CCACHE_DIR
fi

expect() {
    [[ $2 =~ $1 ]] || { printf 'expected /%s/ in:\n%s\n' "$1" "$2" >&2 && exit 1; }
}

# The text must not be empty either.
refuse() {
    [[ $2 && ! $2 =~ $1 ]] || { printf 'expected no /%s/ in:\n%s\n' "$1" "$2" >&2 && exit 1; }
}

# With no network, and as no root that the system would obey.
offline() {
    unshare --user --map-user=1000 --map-group=1000 --net "$@"
}

git clone -q "file://$root" source
cp -r "$root/subprojects/packagecache" source/subprojects/
case $1 in
clone)
    mkdir -p taken/lib && touch taken/lib/libpapi.so
    expect "would hide or replace" "$(source/scripts/install taken 2>&1)"
    source/scripts/install "$scratch/installed" "${as_tested[@]}"
    ;;
tarball)
    (cd source && meson setup build -Dtests=disabled && meson dist -C build --no-tests --include-subprojects) >/dev/null
    tar -xf source/build/meson-dist/iogauge-*.tar.xz
    rm -rf source
    mv iogauge-* source
    test -s source/src/command/output/html/bundled_page.cpp
    offline source/scripts/install "$scratch/installed" "${as_tested[@]}" \
        -D{mpich,openmpi,libunwind,libdw,zydis,otf2,html,sqlite,slurm}=disabled
    ;;
package)
    source/scripts/package . "${as_tested[@]}"
    dpkg-deb -x iogauge_*.deb unpacked
    expect '^$' "$(find unpacked -name '*papi*' -not -path 'unpacked/usr/lib/iogauge/*')"
    refuse 'mpi|papi' "$(dpkg-deb -f iogauge_*.deb Depends)"
    expect '^iogauge [0-9]' "$(unpacked/usr/bin/iogauge --version)"
    mv unpacked/usr/lib/iogauge installed
    ;;
esac
rm -rf source
mv installed moved

eval "$(modulecmd bash load "$scratch/moved/share/iogauge/modulefiles/iogauge")"
expect "^$scratch/moved/bin/iogauge$" "$(command -v iogauge)"
expect "IOGAUGE COLLECT.*--uid" "$(man -l moved/share/man/man1/iogauge.1 2>&1)"
test -s moved/share/bash-completion/completions/iogauge

head -c 10000 /dev/zero >input
iogauge run -q -o copied --level all -- dd if=input of=output bs=1000 status=none
expect "$scratch/output,0,10000,0,10,1," "$(iogauge report copied --view files --format csv)"

mpicc.mpich -o with_mpi "$root/tests/command/sanitized/mpi_seed.c"
iogauge run -q -o exchanged -- ./with_mpi
if [[ $1 == tarball ]]; then
    expect "with: none; without: .*mpich.*libunwind.*otf2" "$(iogauge --version)"
    expect "cannot write HTML" "$(iogauge report copied --format html 2>&1)"
    expect "has no database of jobs" "$(iogauge jobs add copied 2>&1)"
    expect "built without libotf2" "$(iogauge export copied --to otf2 -o viewed.otf2 2>&1)"
    expect "libunwind could not be used" "$(iogauge report copied)"
    expect "MPI_Sendrecv,1,," "$(iogauge report exchanged --view mpi --format csv)"
else
    expect "with: .*mpich.*libunwind.*otf2.*; without: none" "$(iogauge --version)"
    expect "$scratch/output" "$(iogauge report copied --format html)"
    iogauge export copied --to otf2 -o viewed.otf2
    refuse libunwind "$(iogauge report copied)"
    expect "MPI_Sendrecv,1,4,4," "$(iogauge report exchanged --view mpi --format csv)"

    read -ra flags <<<"$(pkg-config --cflags --libs iogauge-lmpe-mpich)"
    mpicc.mpich -o for_mpe "$root/tests/command/sanitized/mpi_seed.c" "${flags[@]}"
    ./for_mpe >/dev/null
    expect MPI_File_open "$(iogauge report ./*.clog2 --view mpi)"
fi

export SLURM_JOB_ID=5 SLURM_JOB_UID=$EUID IOGAUGE_LOCAL_DIR=$scratch
(eval "$(modulecmd bash load "$scratch/moved/share/iogauge/modulefiles/iogauge-site")" && cp input copy)
IOGAUGE_COMMAND=iogauge IOGAUGE_JOBS_DIR=$scratch moved/share/iogauge/slurm-epilog
expect "$scratch/copy,0,10000," "$(iogauge report 5 --view files --format csv)"
unset SLURM_JOB_ID

read -ra flags <<<"$(pkg-config --cflags --libs papi)"
cc -o count_reads "$root/examples/count_reads.c" "${flags[@]}"
expect $'READ_BYTES 10000\n.*READ_CALLS 4\n.*READ_SHORT 1$' "$(./count_reads input)"

read -ra flags <<<"$(pkg-config --cflags --libs iogauge)"
cc -o states "$root/examples/states.c" "${flags[@]}"
iogauge run -q -o timed -- ./states
expect checkpoint "$(iogauge report timed --view regions)"

/usr/bin/python3 - <<'END'
import iogauge
with iogauge.count("READ_BYTES:path=input") as counts, open("input", "rb") as file:
    file.read()
assert counts == {"READ_BYTES:path=input": 10000}, counts
assert "checkpoint" in set(iogauge.load("timed").regions["name"])
END

read -ra flags <<<"$(pkg-config --cflags --libs iogauge-tlog)"
cc -o for_omni "$root/tests/compat/tlog/for_omni.c" "${flags[@]}"
./for_omni
expect barrier "$(iogauge report t.log --view regions)"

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

"""The programs of the differential test. Each must give the same output and files every time that it runs.

Scripts find the compiled programs in $BIN, their sources in $WORKLOADS, and conda-forge's packages in $TOOLS.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from harness import SOURCE

WORKLOADS = SOURCE / "tests/library/differential/workloads"
TOOLS = SOURCE / ".tools"


class Seen(Enum):
    """Says in which of the measuring modes the recording must hold the program's output file."""

    ALWAYS = auto()
    UNDER_TRAP = auto()


@dataclass(frozen=True)
class Program:
    name: str
    command: list
    # The bare run must print this text, end with this status and this sanitizer's summary, and write this file.
    prints: str
    status: int = 0
    fault: str = ""
    output: str = "result"
    seen: Seen = Seen.ALWAYS
    # This script runs once, unmeasured, in $BIN.
    build: str = ""
    # The launcher starts the mode's command, as mpirun starts `iogauge run`.
    launcher: tuple = ()
    mpi_calls: dict = field(default_factory=dict)
    # This maps a folder of .tools to the packages that it must hold.
    conda: dict = field(default_factory=dict)


def sh(script):
    return ["sh", "-ec", script]


def bash(script):
    """With pipefail, a program that dies at the start of a pipeline changes the exit status."""
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def compile_work(name, compiler):
    return f'{compiler} -D_GNU_SOURCE -pthread "$WORKLOADS/work.c" -o {name}'


WORK_PRINTS = "4000 lines from the threads, 1000 from the child"

SHELLS_AND_TOOLS = [
    Program(
        "sh",
        sh("""
            exec 3>result
            for n in 1 2 3; do echo "line $n" >&3; (seq "$n" | wc -l) >&3; done
            mkfifo fifo; seq 100 >fifo & tail -n 1 <fifo; wait
            trap 'echo caught' USR1; kill -USR1 $$
            ls /proc/self/fd
            cat missing || exit 3
        """),
        "100\ncaught\n",
        status=3,
    ),
    Program("sh_ended_by_signal", sh("seq 9 >result; echo ending; kill -TERM $$"), "ending", status=-15),
    Program(
        "bash",
        bash("""
            exec {log}>result
            mapfile -t lines < <(seq 500)
            printf '%s\n' "${lines[@]}" >&$log
            coproc { read -r word; echo "$word back"; read -r; }
            echo there >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; echo >&"${COPROC[1]}"; wait
            cat <<<"$answer on descriptor $log"
            yes | head -n 1 || echo "${PIPESTATUS[@]}"
        """),
        "there back on descriptor 10\ny\n141 0\n",
    ),
    Program(
        "coreutils",
        bash("""
            seq 20000 >numbers; sort --parallel=2 -S 64K -rn numbers | tee result | split -l 7000
            cp xaa copy; mv copy moved; ln -s moved link; ln moved hard; chmod 640 moved; truncate -s 10 xab
            dd if=numbers of=blocks bs=4096 seek=2 status=none; install -D -m 755 xac deep/er/file; rm xac
            stat -c '%n %s %h' hard; sha256sum result; wc -l <result
        """),
        "\n20000\n",
    ),
    Program(
        "tar",
        bash("""
            mkdir -p tree/inner copy; seq 5000 >tree/inner/numbers; ln -s inner/numbers tree/link
            tar --sort=name --mtime=@0 -czf result tree; tar -C copy -xvzf result; diff -r tree copy/tree
        """),
        "tree/inner/numbers",
    ),
    Program(
        "git",
        bash("""
            export GIT_{AUTHOR,COMMITTER}_{NAME=Tester,EMAIL=tester@example.org,DATE=2001-02-03T04:05:06Z}
            git init -q -b main first; cd first
            for n in 100 200; do seq $n >numbers; git add numbers; git commit -qm "Count to $n"; done
            git clone -q "file://$PWD" ../second; git -C ../second fsck; git grep --threads=2 -c 7
            git archive -o "${PWD%/*}/result" HEAD; git log --format='%H %s'
            # An index holds inode numbers and times, which differ from run to run.
            rm .git/index ../second/.git/index
        """),
        "Count to 200",
    ),
    Program("make", ["make", "-s", "-j3", "-f", WORKLOADS / "work.mk"], "600 result"),
    Program("file", bash("seq 99 | gzip >packed; file -z packed /bin/sh - <packed | tee result"), "gzip compressed"),
    # man runs its formatters under seccomp filters of its own.
    Program("man", bash('man -l "$WORKLOADS/work.1" | tee result'), "a page to format"),
    Program(
        "faketime",
        ["faketime", "-f", "2001-02-03 04:05:06", *bash("date '+%F %T' | tee result; seq 99 >>result")],
        "2001-02-03 04:05:06",
    ),
]

GO_BUILD = 'GOCACHE="$BIN/go-cache" go build -o'
LANGUAGES = [
    Program("c", ["$BIN/plain"], WORK_PRINTS, build=compile_work("plain", "gcc")),
    Program("perl", ["perl", WORKLOADS / "work.pl"], "sums: 5050 20100 45150"),
    Program("python", ["python3", WORKLOADS / "work.py"], "spawn [5050, 20100]"),
    Program("python_probes", ["python3", WORKLOADS / "probes.py"], "MPI_Init False"),
    Program("node", ["node", WORKLOADS / "work.js"], "3 parts, child says 100"),
    Program(
        "java",
        ["java", "-XX:TieredStopAtLevel=1", "-cp", "$BIN/classes", "Work"],
        "3 parts, child says 100",
        build='javac -J-XX:TieredStopAtLevel=1 -d classes "$WORKLOADS/Work.java"',
    ),
    Program(
        "rust", ["$BIN/rust"], "3 parts, child says 100", build='rustc --edition 2021 "$WORKLOADS/work.rs" -o rust'
    ),
    Program(
        "go_static",
        ["$BIN/go_static"],
        "3 parts, child says 100",
        seen=Seen.UNDER_TRAP,
        build=f'CGO_ENABLED=0 {GO_BUILD} go_static "$WORKLOADS/work.go" "$WORKLOADS/save_in_go.go"',
    ),
    Program(
        "go_with_cgo",
        ["$BIN/go_with_cgo"],
        "3 parts, child says 100",
        build=f'CGO_ENABLED=1 {GO_BUILD} go_with_cgo "$WORKLOADS/work.go" "$WORKLOADS/save_in_c.go"',
    ),
]

LEAKED = "64 byte(s) leaked in 1 allocation(s)."
# A row holds the sanitizer, the fault to ask work.c for, and the exit status and summary that must follow.
FAULTS = [
    ("address", "overflow", 1, "AddressSanitizer: heap-buffer-overflow"),
    ("address", "leak", 1, f"AddressSanitizer: {LEAKED}"),
    ("thread", "race", 66, "ThreadSanitizer: data race"),
    ("leak", "leak", 23, f"LeakSanitizer: {LEAKED}"),
    ("memory", "uninitialized", 1, "MemorySanitizer: use-of-uninitialized-value"),
]


def sanitized(compiler, sanitizer):
    name = f"{compiler}_{sanitizer}"
    build = compile_work(name, f"{compiler} -g -fsanitize={sanitizer}")
    yield Program(f"{name}_clean", [f"$BIN/{name}"], WORK_PRINTS, build=build)
    for finder, fault, status, summary in FAULTS:
        if finder == sanitizer:
            yield Program(f"{name}_{fault}", [f"$BIN/{name}", fault], WORK_PRINTS, status, summary, build=build)


# GCC links a sanitizer as a shared library, and Clang links it into the program. GCC has no MemorySanitizer.
SANITIZED = [
    *(program for sanitizer in ("address", "thread", "leak") for program in sanitized("gcc", sanitizer)),
    *(program for sanitizer in ("address", "thread", "leak", "memory") for program in sanitized("clang", sanitizer)),
]

# The library may be unable to measure these programs, so where there is a `tee`, it writes the file that is checked.
SANDBOXED_AND_FOREIGN = [
    Program("scanelf", bash("scanelf -n /bin/ls /bin/bash | tee result"), "libc.so.6"),
    Program("dumpelf", bash("dumpelf /bin/true | tee result"), "Elf64_Ehdr"),
    Program(
        "bubblewrap",
        bash("""
            bwrap --unshare-user --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
                --bind . /files --chdir /files \
                sh -ec 'test ! -e "$LIBRARY"; seq 100 | sort -rn >inside; head -n 2 inside' | tee result
        """),
        "100\n99\n",
    ),
    Program(
        "chroot",
        bash('cp -r "$BIN/root" root; unshare --map-root-user chroot root /work | tee result'),
        WORK_PRINTS,
        build=f"""
            mkdir root; {compile_work("root/work", "gcc")}
            cp --parents -L $(ldd root/work | grep -o '/[^ ]*') root
        """,
    ),
    Program("musl", ["$BIN/musl"], WORK_PRINTS, seen=Seen.UNDER_TRAP, build=compile_work("musl", "musl-gcc")),
    Program(
        "musl_from_shell",
        bash('"$BIN/musl" | tee log'),
        WORK_PRINTS,
        output="log",
        build=compile_work("musl", "musl-gcc"),
    ),
    Program(
        "32_bit_from_shell",
        bash('"$BIN/32_bit" | tee log'),
        WORK_PRINTS,
        output="log",
        # Only gcc-multilib would put the kernel's headers on the path, and it conflicts with the cross compiler.
        build=compile_work("32_bit", "gcc -m32 -idirafter /usr/include/x86_64-linux-gnu"),
    ),
]

DEBIAN = SHELLS_AND_TOOLS + LANGUAGES + SANITIZED + SANDBOXED_AND_FOREIGN

# Open MPI 5's launcher refuses loopback while there is another interface, so it gets a network that has no other.
ON_LOOPBACK = ("unshare", "--map-root-user", "--net", *sh('ip link set lo up; exec "$@"'), "sh")
MPI_OPTIONS = (
    "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,sm"
)
FROM_CONDA_FORGE = [
    Program(
        "mpi4py_on_open_mpi_5",
        [TOOLS / "mpi4py/bin/python", "-B", WORKLOADS / "collectives.py"],
        "mpi4py 4.1 on Open MPI 5: sums [3, 3], words [42, 42]",
        launcher=(*ON_LOOPBACK, TOOLS / "mpi4py/bin/mpirun", *MPI_OPTIONS.split(), "-n", "2"),
        mpi_calls={"MPI_Allreduce": 2, "MPI_Bcast": 2},
        conda={"mpi4py": ["mpi4py=4.1", "openmpi=5", "python=3.12"]},
    ),
    Program(
        "java_11_on_glibc_2_28",
        ["$BIN/jdk/bin/java", "-cp", "$BIN/classes-11", "Work"],
        "3 parts, child says 100, on libc-2.28.so",
        # Only a copy of the launcher is changed. It finds the rest of Java through the links beside it.
        build="""
            jvm="$TOOLS/openjdk/lib/jvm" glibc="$TOOLS/glibc-2.28/x86_64-conda-linux-gnu/sysroot/lib64"
            "$jvm/bin/javac" -d classes-11 "$WORKLOADS/Work.java"
            mkdir -p jdk/bin; cp "$jvm/bin/java" jdk/bin; ln -s "$jvm/lib" "$jvm/conf" jdk
            patchelf --set-interpreter "$glibc/ld-linux-x86-64.so.2" jdk/bin/java
            patchelf --force-rpath --set-rpath "$glibc:$jvm/lib/jli:$jvm/lib:$TOOLS/openjdk/lib" jdk/bin/java
        """,
        conda={"openjdk": ["openjdk=11"], "glibc-2.28": ["sysroot_linux-64=2.28", "libgcc"]},
    ),
]

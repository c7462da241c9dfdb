#!/usr/bin/env python3
"""Checks that ordinary, well-behaved programs get no advice that their user cannot act on."""

import argparse
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ordinary_inputs as given
from commands import DEFAULT_BUILD, PYTHON, CommandError, Finding, Report, launcher, output_of, recorder, report_of

# These say where the time went, and claim no waste.
HARMLESS = {"io_bound", "mpi_bound"}


@dataclass(frozen=True)
class Program:
    name: str
    command: str
    setup: given.Setup | None = None
    ranks: int = 0


GIT = "git -c user.name=Someone -c user.email=someone@example.org -c commit.gpgSign=false"
MELT = "lmp -in /usr/share/lammps/examples/melt/in.melt"
PANDAS = "import pandas; print(pandas.read_csv('table.csv', header=None).groupby(1)[2].mean())"
NODE = """
const counts = new Map();
for (const line of require("fs").readFileSync("table.csv", "utf8").split("\\n")) {
    const name = line.split(",")[1];
    counts.set(name, (counts.get(name) || 0) + 1);
}
console.log(counts.size);
"""

ORDINARY = [
    Program("cp", "cp large0 copy", given.large_files(1, 256)),
    Program("cat", "sh -c 'cat large0 large1 large2 >joined'", given.large_files(3, 96)),
    Program("dd", "dd if=large0 of=copy bs=4M conv=fsync", given.large_files(1, 192)),
    Program("sha256sum", "sha256sum large0", given.large_files(1, 192)),
    Program("tar", "tar -cf archive.tar large0 large1 large2", given.large_files(3, 96)),
    Program("gzip", "gzip -k table.csv", given.table(10)),
    Program("gunzip", "gzip -d table.csv.gz", given.compressed_table),
    Program("xz", "xz -k table.csv", given.table(2)),
    Program("sort", "sort -t, -k2 -o sorted.csv table.csv", given.table(12)),
    Program("grep", "grep -cE 'station1[0-9]+,9' table.csv", given.table(100)),
    Program("wc", "wc table.csv", given.table(50)),
    Program("sed", "sed -i s/station/site/ table.csv", given.table(30)),
    Program("awk", "mawk -F, '{ sum[$2] += $3 } END { for (key in sum) print sum[key] }' table.csv", given.table(40)),
    Program("diff", "sh -c 'diff table.csv changed.csv >changes; test $? = 1'", given.two_tables),
    Program("pipeline", "sh -c 'cut -d, -f2 table.csv | sort | uniq -c | sort -rn >counts'", given.table(20)),
    Program("find", "find /usr/include /usr/share -name '*.h'"),
    Program("git commit", f"sh -c 'git add . && {GIT} commit -qm Start'", given.new_repository),
    Program("git status", "git status --short", given.staged_repository),
    Program("gcc", "gcc -O2 -c part0.c", given.c_project(1, 80)),
    Program("g++", "g++ -O1 words.cpp -o words", given.cpp_source),
    Program("gfortran", "gfortran -O2 solver.f90 -o solver", given.fortran_source),
    Program("make", "make -s", given.c_project(8, 10)),
    Program("javac", "javac Words.java", given.java_source),
    Program("java", "java Words", given.java_class),
    Program("python", f'{PYTHON} -c "import pandas"'),
    Program("pandas", f'{PYTHON} -c "{PANDAS}"', given.table(20)),
    Program("perl", "perl -F, -ane '$sum{$F[1]} += $F[2]; END { print scalar %sum }' table.csv", given.table(15)),
    Program("node", f"node -e '{NODE}'", given.table(15)),
    Program("sqlite3", "sqlite3 table.db 'CREATE TABLE t (a, b, c, d)' '.import --csv table.csv t'", given.table(15)),
    Program("lmp", MELT),
    Program("lmp on two ranks", MELT, ranks=2),
    Program("MPI hello", "./mpi_hello", given.mpi_hello, ranks=2),
]


def profile(program: Program, iogauge: Path, folder: Path) -> Report:
    """The folder must be empty. The program works in its `work`, and is recorded in its `recording`."""
    work, recording = folder / "work", folder / "recording"
    # The first run brings the program's libraries into the page cache. To load them from a slow disk is a true finding.
    for measuring in ([], recorder(iogauge, recording)):
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        if program.setup:
            program.setup(work)
        output_of([*launcher(program.ranks), *measuring, *shlex.split(program.command)], work)
    return report_of(iogauge, recording)


def unwanted(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.kind not in HARMLESS]


def passes(program: Program, iogauge: Path, keep: Path | None) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            report = profile(program, iogauge, Path(scratch))
        except CommandError as error:
            print(f"{program.name}: FAILED: {error}", flush=True)
            return False
        if keep:
            kept = keep / program.name.replace(" ", "-")
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(Path(scratch, "recording"), kept)
    print(f"{program.name} ({report.elapsed_seconds:.2f} s): {report.health}: {report.headline}", flush=True)
    for finding in report.findings:
        if finding.kind in HARMLESS:
            print(f"    {finding.kind}, {finding.seconds:.2f} s")
        else:
            print(f"    UNWANTED {finding.kind}, {finding.seconds:.2f} s")
            print(f"        {finding.evidence}\n        {finding.advice}")
    return not unwanted(report)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=DEFAULT_BUILD, help="a build tree")
    parser.add_argument("--iogauge", type=Path, help="the command to use in place of the build's")
    parser.add_argument("--only", metavar="TEXT", action="append", help="only the programs whose name holds TEXT")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recordings in this folder")
    options = parser.parse_args()

    texts = [text.lower() for text in options.only or [""]]
    programs = [program for program in ORDINARY if any(text in program.name.lower() for text in texts)]
    iogauge = (options.iogauge or options.build / "src/iogauge").resolve()
    if not programs:
        parser.error("no program has such a name")
    if not iogauge.is_file():
        parser.error(f"'{iogauge}' does not exist; build it with scripts/test")

    passed = sum(passes(program, iogauge, options.keep) for program in programs)
    print(f"\n{passed} of {len(programs)} programs ran and got no unwanted advice.")
    return 0 if passed == len(programs) else 1


if __name__ == "__main__":
    sys.exit(main())

"""The ordinary programs' input. Each function fills a working folder."""

import random
from collections.abc import Callable
from pathlib import Path

from commands import build, output_of
from inputs import MEBIBYTE, write_noise

Setup = Callable[[Path], None]

C_FUNCTION = """
double smooth_{name}(double* values, int count) {{
    double sum = 0;
    for (int index = 1; index < count; index++)
        sum += values[index] = sqrt(values[index - 1] + {number}) / (values[index] + 1);
    printf("%g\\n", sum);
    return sum;
}}
"""
FORTRAN_ROUTINE = """
subroutine relax{number}(grid, n)
    integer :: n
    real(8) :: grid(n, n)
    grid(2:n-1, :) = (grid(1:n-2, :) + grid(3:n, :)) / {number}
    print *, sum(grid), maxval(grid)
end subroutine
"""
CPP_PROGRAM = """
#include <iostream>
#include <map>
#include <string>

int main() {
    std::map<std::string, int> counts;
    for (std::string word; std::cin >> word;)
        counts[word]++;
    for (const auto& [word, count] : counts)
        std::cout << word << ' ' << count << '\\n';
}
"""
JAVA_PROGRAM = """
import java.nio.file.Files;
import java.nio.file.Path;

public class Words {
    public static void main(String[] arguments) throws Exception {
        System.out.println(Files.lines(Path.of("table.csv")).map(line -> line.split(",")[1]).distinct().count());
    }
}
"""


def large_files(count: int, mebibytes: int) -> Setup:
    def setup(folder: Path) -> None:
        for number in range(count):
            write_noise(folder / f"large{number}", mebibytes * MEBIBYTE)

    return setup


def table(mebibytes: int) -> Setup:
    """Readings in a file `table.csv`. They repeat after about 2 MiB, because making more would take long."""

    def setup(folder: Path) -> None:
        draw = random.Random(1).random
        rows = (f"{row},station{int(500 * draw())},{100 * draw():.3f},{draw():.6f}\n" for row in range(64_000))
        (folder / "table.csv").write_text("".join(rows) * (mebibytes // 2))

    return setup


def compressed_table(folder: Path) -> None:
    table(30)(folder)
    output_of(["gzip", "-1", "table.csv"], folder)


def two_tables(folder: Path) -> None:
    table(20)(folder)
    (folder / "changed.csv").write_text((folder / "table.csv").read_text().replace("station17,", "station017,"))


def c_project(files: int, functions: int) -> Setup:
    def setup(folder: Path) -> None:
        for file in range(files):
            code = "".join(C_FUNCTION.format(name=f"{file}_{number}", number=number) for number in range(functions))
            (folder / f"part{file}.c").write_text("#include <math.h>\n#include <stdio.h>\n" + code)
        (folder / "main.c").write_text("int main(void) { return 0; }\n")
        objects = " ".join(f"part{file}.o" for file in range(files))
        (folder / "Makefile").write_text(f"CFLAGS = -O2\nLDLIBS = -lm\nmain: main.o {objects}\n")

    return setup


def new_repository(folder: Path) -> None:
    c_project(100, 200)(folder)
    output_of(["git", "init", "-q"], folder)


def staged_repository(folder: Path) -> None:
    """Every file has been touched since it was staged, so git must compare the contents."""
    c_project(200, 400)(folder)
    output_of(["sh", "-c", "git init -q && git add . && touch -d yesterday *"], folder)


def cpp_source(folder: Path) -> None:
    (folder / "words.cpp").write_text(CPP_PROGRAM)


def fortran_source(folder: Path) -> None:
    routines = "".join(FORTRAN_ROUTINE.format(number=number) for number in range(1, 20))
    (folder / "solver.f90").write_text(routines + "program solver\nend program\n")


def java_source(folder: Path) -> None:
    (folder / "Words.java").write_text(JAVA_PROGRAM)


def java_class(folder: Path) -> None:
    java_source(folder)
    table(20)(folder)
    output_of(["javac", "Words.java"], folder)


def mpi_hello(folder: Path) -> None:
    build("mpi_hello.c", folder)

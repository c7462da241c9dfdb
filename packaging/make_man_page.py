#!/usr/bin/env python3
"""Prints the manual page, made from the command's own help. Usage: make_man_page.py IOGAUGE"""

import re
import subprocess
import sys


def output_of(*arguments: str) -> str:
    return subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=True).stdout


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", r"\e").replace("-", r"\-")


def as_roff(help_text: str) -> str:
    """Help has paragraphs, and lists of terms whose descriptions may start on the next line."""
    lines = []
    for line in help_text.splitlines():
        if entry := re.fullmatch(r"  (\S.*?)(?: {2,}(.*))?", line.rstrip()):
            lines += [".TP", f".B {escaped(entry[1])}", *([escaped(entry[2])] if entry[2] else [])]
        elif not line:
            lines.append(".PP")
        else:
            lines.append(escaped(line.strip()))
    return "\n".join(lines)


def print_subcommands(help_text: str, *words: str) -> None:
    subcommands = help_text.partition("Subcommands:")[2].partition("\n\n")[0]
    for name in re.findall(r"^  ([a-z]+) ", subcommands, re.MULTILINE):
        own_help = output_of(*words, name, "--help")
        print(f'.SH "IOGAUGE {" ".join([*words, name]).upper()}"\n{as_roff(own_help)}')
        print_subcommands(own_help, *words, name)


def main() -> None:
    overview = output_of("--help")
    version = output_of("--version").splitlines()[0]
    print(f'.TH IOGAUGE 1 "" "{version}"')
    print(".SH NAME\niogauge \\- what a program's I/O and MPI calls did and cost")
    print(f".SH DESCRIPTION\n{as_roff(overview)}")
    print_subcommands(overview)
    print('.SH "SEE ALSO"\nThe manual, which starts at share/doc/iogauge/README.md below the prefix.')


if __name__ == "__main__":
    main()

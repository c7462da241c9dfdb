#!/usr/bin/env python3
"""Puts the page's sources and D3 together, and writes C++ that holds the text before and after a job's data."""

import argparse
import base64
import hashlib
import html
import re
import subprocess
import sys
from pathlib import Path

DELIMITER = "iogauge_page"
PAGE = Path(__file__).resolve().parent / "page"


def embeddable(text: str, origin: str, *, is_script: bool = False) -> str:
    if found := re.search(rf"</script|</style|\){DELIMITER}" + ("|<!--" if is_script else ""), text, re.I):
        sys.exit(f"{origin}: cannot be embedded, since it holds {found[0]}")
    return text


def read(path: Path) -> str:
    return embeddable(path.read_text(encoding="utf-8"), str(path), is_script=path.suffix == ".js")


def bundle(esbuild: str) -> str:
    """Joins main.js and what it imports into one module, since a page without files cannot import."""
    command = [esbuild, "main.js", "--bundle", "--format=esm", "--charset=utf8", "--log-level=warning"]
    script = subprocess.run(command, cwd=PAGE, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return embeddable(script, "the page's scripts", is_script=True)


def digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("esbuild")
    for name in ("d3", "licence", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--depfile", type=Path, help="where to list the sources, for Ninja")
    given = parser.parse_args()

    parts = {"style": read(PAGE / "page.css"), "d3": read(given.d3), "script": bundle(given.esbuild)}
    parts["policy"] = (
        f"default-src 'none'; script-src {digest(parts['d3'])} {digest(parts['script'])}; "
        f"style-src {digest(parts['style'])}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    parts["licence"] = html.escape(read(given.licence))
    halves = (PAGE / "page.html").read_text(encoding="utf-8").split("{{data}}")

    lines = ["#include <string_view>", "namespace iogauge::report::html {", "using namespace std::literals;"]
    for name, half in zip(("before_data", "after_data"), halves, strict=True):
        text = re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], half)
        lines.append(f'extern const std::string_view {name} = R"{DELIMITER}({text}){DELIMITER}"sv;')
    given.output.write_text("\n".join([*lines, "}", ""]), encoding="utf-8")
    if given.depfile:
        sources = " ".join(str(source).replace(" ", "\\ ") for source in sorted(PAGE.iterdir()))
        given.depfile.write_text(f"{given.output}: {sources}\n", encoding="utf-8")


if __name__ == "__main__":
    main()

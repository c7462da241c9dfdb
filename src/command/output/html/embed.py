#!/usr/bin/env python3
"""Puts the page's sources and D3 together, and writes C++ that holds the text before and after a job's data."""

import argparse
import base64
import hashlib
import html
import re
import sys
from pathlib import Path

DELIMITER = "iogauge_page"


def read(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if found := re.search(rf"</script|</style|\){DELIMITER}" + ("|<!--" if path.suffix == ".js" else ""), text, re.I):
        sys.exit(f"{path}: cannot be embedded, since it holds {found[0]}")
    return text


def as_one_module(scripts: list[Path]) -> str:
    """A page without files cannot import, so the modules share one scope."""
    return "\n".join(re.sub(r"^import [^;]*;\n", "", read(script), flags=re.M) for script in scripts)


def digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("template", "style", "d3", "licence"):
        parser.add_argument(name, type=Path)
    parser.add_argument("scripts", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    given = parser.parse_args()

    parts = {"style": read(given.style), "d3": read(given.d3), "script": as_one_module(given.scripts)}
    parts["policy"] = (
        f"default-src 'none'; script-src {digest(parts['d3'])} {digest(parts['script'])}; "
        f"style-src {digest(parts['style'])}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    parts["licence"] = html.escape(read(given.licence))
    halves = given.template.read_text(encoding="utf-8").split("{{data}}")

    lines = ["#include <string_view>", "namespace iogauge::report::html {", "using namespace std::literals;"]
    for name, half in zip(("before_data", "after_data"), halves, strict=True):
        text = re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], half)
        lines.append(f'extern const std::string_view {name} = R"{DELIMITER}({text}){DELIMITER}"sv;')
    given.output.write_text("\n".join([*lines, "}", ""]), encoding="utf-8")


if __name__ == "__main__":
    main()

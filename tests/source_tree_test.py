"""Rules for the sources themselves."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, run

MAY_INCLUDE = {
    "core": set(),
    "library": {"core"},
    "trap": {"library", "core"},
    "command": {"trap", "library", "core"},
    "compat": {"command", "core"},
    "slurm": {"command", "core"},
}


def files_in(*folders):
    return [path for folder in folders for path in (SOURCE / folder).rglob("*") if path.is_file()]


def test_includes_point_one_way():
    assert {path.name for path in (SOURCE / "src").iterdir() if path.is_dir()} == MAY_INCLUDE.keys()
    includes = 0
    for folder, allowed in MAY_INCLUDE.items():
        for file in files_in(f"src/{folder}"):
            targets = re.findall(r'^#include ["<](\w+)/', file.read_text(errors="replace"), re.MULTILINE)
            others = [target for target in targets if target in MAY_INCLUDE and target != folder]
            assert set(others) <= allowed, file
            includes += len(others)
    assert includes > 50


def test_only_the_files_named_arch_ask_which_processor_it_is_built_for():
    files = files_in("src", "component", "events", "include")
    asking = [file for file in files if re.search(rb"__x86_64__|__aarch64__", file.read_bytes())]
    assert {file.name[:4] for file in asking} == {"arch"}, asking


@pytest.mark.parametrize("page", ["events.md", "functions.md"])
def test_the_reference_pages_are_what_the_tables_generate(page):
    run(sys.executable, SOURCE / "events/generate.py", page)
    difference = run("diff", SOURCE / "docs/reference" / page, page, status=None)
    assert difference.returncode == 0, f"run events/generate.py docs/reference/{page}\n{difference.stdout}"


@pytest.mark.parametrize("page", ["columns.md", "report.schema.json"])
def test_the_column_reference_and_the_schema_are_what_the_views_declare(page: str) -> None:
    generated = run(BUILD / "src/write_reference", page).stdout
    assert generated == (SOURCE / "docs/reference" / page).read_text(), "run ninja -C build reference"


@pytest.mark.parametrize(
    "row, reason",
    [
        ("NEW|sum|calls|1", "expected 5 tab-separated cells"),
        ("NEW|sum|calls||Text", "none empty"),
        ("NEW|product|calls|1|Text", "the behaviour must be"),
        ("NEW|sum|furlongs|1|Text", "the unit must be"),
        ("NEW|mean|calls|1|Text", "sum / weight"),
        ("READ_BYTES|sum|bytes|1|Text", "READ_BYTES is declared twice"),
    ],
)
def test_the_generator_rejects_a_bad_row_by_file_and_line(row, reason):
    shutil.copytree(SOURCE / "events", ".", dirs_exist_ok=True)
    table = Path.cwd() / "appio.tsv"
    good = table.read_text()
    table.write_text(good + row.replace("|", "\t") + "\n")

    message = run(sys.executable, Path.cwd() / "generate.py", "events.md", status=1).stderr

    assert message.startswith(f"{table}:{len(good.splitlines()) + 1}: ")
    assert reason in message
    assert not Path("events.md").exists()


def test_the_manuals_links_lead_somewhere():
    pages = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):#\s]+)[)#]", page.read_text())]
    assert len(links) > len(pages)
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []

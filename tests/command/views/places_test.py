"""Folders, file systems, final names, filters and sorting."""

import os
import tempfile
from pathlib import Path

import pytest
from harness import IOGAUGE, run
from recorded import bytes_on_disk, measure
from view_checks import OPERATE, measure_script, mount_of, sums, view

BYTES = ("bytes_read", "bytes_written")


@pytest.fixture
def in_memory():
    """A folder on another file system than the test's."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert mount_of(folder) != mount_of(".")
        yield Path(folder)


def put(size, path):
    """The shell writes by itself, so the file has the name that is given here."""
    return f"printf %{size}s > {path}"


def test_a_folder_sums_all_that_is_below_it():
    recorded = measure_script(
        f"mkdir a a/b c; {put(1, 'a/one')}; {put(20, 'a/b/two')}; cd c; {put(300, '../a/b/three')}; "
        "cat ../a/one ../a/b/two | cat > /dev/null"
    )
    folders = view(recorded, "folders", "path")

    folders["a"].check(files=3, bytes_written=321, bytes_read=21, opens=5)
    folders["a/b"].check(files=2, bytes_written=320, bytes_read=20, opens=3)
    assert not any(".." in path for path in folders)
    tops = [row for row in folders.values() if row["depth"] == "0"]
    assert sums(tops, *BYTES) == sums([recorded.totals()], *BYTES)
    assert "  b/\n" in recorded.text("--view", "folders", "--top", "0")


def test_file_systems_add_up_to_the_totals_and_links_do_not_mislead(in_memory):
    Path("link").symlink_to(in_memory)
    (in_memory / "old").touch()
    recorded = measure_script(
        f"{put(1000, 'link/new')}; {put(20, 'here')}; rm link/old; cat link/none/x here > /dev/null 2>&1"
    )
    systems = view(recorded, "filesystems", "mount")

    systems["/dev/shm"].check(type="tmpfs", bytes_written=1000, bytes_read=0, writes=1)
    assert systems[mount_of(".")]["bytes_written"] == "20"
    columns = (*BYTES, "reads", "writes", "metadata_calls")
    assert sums(systems.values(), *columns) == sums([recorded.totals()], *columns)
    rows = recorded.rows("--view", "operations", "--per-filesystem")
    in_shm = {row["operation"]: (row["calls"], row["failures"]) for row in rows if row["mount"] == "/dev/shm"}
    assert (in_shm["unlink"], in_shm["open"]) == (("1", "0"), ("2", "1"))


def test_two_mounts_of_one_device_have_a_row_each():
    for folder in ("source", "bound"):
        os.mkdir(folder)
    bind = ["bwrap", "--dev-bind", "/", "/", "--bind", "source", Path.cwd() / "bound"]
    run(*bind, IOGAUGE, "run", "-q", "-o", "out", "--", "sh", "-c", f"{put(300, 'bound/a')}; {put(20, 'b')}; true")
    rows = run(IOGAUGE, "report", "out", "--view", "filesystems", "--format", "csv").stdout.splitlines()
    written = {row.split(",")[0]: row.split(",")[3] for row in rows}
    assert (written[str(Path.cwd() / "bound")], written[mount_of(".")]) == ("300", "20")


@pytest.mark.parametrize("limit", [["--max-files", "20"], ["--max-memory", "2M"]], ids=str)
def test_files_without_a_name_of_their_own_count_for_their_folder_and_file_system(limit, in_memory):
    recorded = measure_script(f"cd {in_memory}; $OPERATE fill 4 2500", options=limit)
    folders = view(recorded, "folders", "path")

    assert recorded.file("(other files)").number("bytes_written") > 50_000
    assert "--view folders has those without a name" in recorded.text("--view", "files", "--include", "d3")
    assert [folders[f"{in_memory}/d{index}"]["bytes_written"] for index in range(4)] == ["25000"] * 4
    assert view(recorded, "filesystems", "mount")["/dev/shm"]["bytes_written"] == "100000"
    assert sums([row for row in folders.values() if row["depth"] == "0"], *BYTES) == sums([recorded.totals()], *BYTES)


def test_past_the_last_recorded_folder_files_count_for_the_nearest_one_above(in_memory):
    recorded = measure_script(f"cd {in_memory}; $OPERATE fill 1500 2", options=["--max-files", "5"])
    folders = view(recorded, "folders", "path")

    assert folders[str(in_memory)]["bytes_written"] == "30000"
    assert folders[f"{in_memory}/d100"]["bytes_written"] == "20"
    assert folders.get(f"{in_memory}/d1499", {}).get("bytes_written", "") == ""


def test_a_file_is_followed_to_its_final_name():
    recorded = measure_script(
        f"{put(1, 'a.tmp')}; mv a.tmp a.half; mv a.half a; "
        f"mkdir new; {put(2, 'new/b')}; mv new done; "
        f"{put(3, 'log')}; mv log log.1; {put(4, 'log')}; "
        f"mv a early; {put(5, 'a.half')}; {put(6, 'kept')}"
    )
    files = recorded.files()
    final = {path: files[path]["final_path"] for path in ("a.tmp", "new/b", "log", "a.half", "kept")}

    expected = {"a.tmp": "early", "new/b": "done/b", "log": "log", "a.half": "a.half", "kept": "kept"}
    assert final == {path: str(Path.cwd() / name) for path, name in expected.items()}
    assert list(view(recorded, "files", "path", "--include", "done")) == ["new/b"]
    assert f"a.tmp -> {Path.cwd()}/early" in recorded.text("--view", "files", "--top", "0")


def test_a_temporary_name_that_ends_under_several_names_is_found_by_each_and_given_to_none():
    recorded = measure_script(
        f"for step in 1 2 3; do {put(10, 'new')}; mv new step$step; {put(1, 'next')}; mv next latest; done"
    )

    recorded.file("new").check(bytes_written=30, final_path="")
    recorded.file("next").check(bytes_written=3, final_path=Path.cwd() / "latest")
    for step in ("step1", "step2", "step3"):
        assert list(view(recorded, "files", "path", "--include", step)) == ["new"]
    assert "step1 and 2 other names" in recorded.text("--view", "files")


def test_names_can_be_exchanged_and_renamed_for_ever_in_fixed_memory(in_memory):
    recorded = measure_script(f"cd {in_memory}; $OPERATE rename 30000")
    files = recorded.files()

    final = {name: Path(files[f"{in_memory}/{name}"]["final_path"]).name for name in ("one", "two", "state.new")}
    assert final == {"one": "two", "two": "one", "state.new": "state"}
    assert bytes_on_disk(recorded.path) < 200_000


def test_a_folder_may_be_named_like_the_row_of_other_files():
    name = "data (other files)"
    measure_script(f"mkdir '{name}'; cd '{name}'; {put(5, 'a')}").file(f"{name}/a").check(bytes_written=5)


def test_failed_lookups_ask_the_kernel_once_for_each_folder_that_is_recorded():
    script = "for n in $(seq 3000); do test -e none/$n/a/b; test -e /dev/shm/none/$n/a; done; :"
    strace = ["strace", "-o", "log", "-e", "trace=statx,openat,getpgid"]
    measure(*strace, "sh", "-c", script, options=["--max-files", "10"])
    calls = Path("log").read_text()

    assert calls.count("mountinfo") <= 3
    assert calls.count("getpgid") <= 20
    # 1,024 folders get names and as many get stand-ins, and each may have three missing folders above it.
    assert calls.count("statx(") <= 4 * 2048


def test_the_files_of_a_renamed_folder_count_in_both_and_once_above():
    folders = view(measure_script("$OPERATE fill 1 30; mv d0 moved; cat moved/* > /dev/null"), "folders", "path")
    assert [folders[name]["files"] for name in ("d0", "moved", ".")] == ["30", "30", "30"]


def test_a_filter_that_starts_with_a_dot_is_taken_from_here():
    recorded = measure_script(f"mkdir -p 'a[1]/data' 'a[1]/x/data'; cd a?1?; {put(1, 'data/f')}; {put(20, 'x/data/f')}")
    os.chdir("a[1]")
    for pattern, size in {".": 21, "./data": 1, "./data/*": 1, "data": 21, str(Path.cwd()): 21}.items():
        assert sums(recorded.rows("--view", "files", "--include", pattern), "bytes_written") == {"bytes_written": size}


def test_one_slow_call_does_not_make_a_file_stand_out_of_its_folder():
    os.mkdir("data")
    run(OPERATE, "fill", "1", "200", cwd="data")
    script = "cat data/d0/* > /dev/null; slowly sync data/d0/f7"
    assert f"{Path.cwd()}/data/d0/ (200 files)\n" in measure_script(script).text()


def test_without_times_the_final_name_of_a_name_that_was_used_again_is_unknown():
    script = f"{put(1, 'a.tmp')}; mv a.tmp a; {put(3, 'log')}; mv log log.1; {put(4, 'log')}"
    files = measure_script(script, options=["--level", "count"]).files()
    assert (files["a.tmp"]["final_path"], files["log"]["final_path"]) == (str(Path.cwd() / "a"), "")


@pytest.mark.parametrize("pattern", ["data", "data/", "./data", "{here}/data", "{here}/data/*", "{here}/link", "d?ta"])
def test_a_filter_on_a_folder_matches_what_is_below_it(pattern):
    Path("link").symlink_to("data")
    recorded = measure_script(
        f"mkdir -p data/deep data2 work; {put(1, 'data/deep/a')}; {put(20, 'data2/b')}; {put(300, 'data/../c')}; "
        f"cd work; {put(4000, '../data/d')}"
    )
    option = ("--include", pattern.format(here=Path.cwd()))
    rows = recorded.rows("--view", "files", *option)

    # A glob also matches the name as it was written.
    assert sums(rows, "bytes_written") == {"bytes_written": 4301 if pattern.endswith("*") else 4001}
    (subtotal,) = [line for line in recorded.text("--view", "files", *option).splitlines() if "subtotal" in line]
    assert " 4001 B " in subtotal or " 4301 B " in subtotal


def test_sort_takes_any_column_of_any_view():
    recorded = measure_script(f"{put(200, 'a')}; {put(30, 'b')}; {put(1000, 'c')}; cat a b | cat")
    only_here = ("--include", ".")

    assert list(view(recorded, "files", "path", *only_here, "--sort", "BYTES_WRITTEN")) == ["c", "a", "b"]
    assert list(view(recorded, "files", "path", *only_here, "--sort", "path", "--reverse")) == ["c", "b", "a"]
    assert list(view(recorded, "files", "path", *only_here, "--sort", "read_bytes_per_second", "--reverse"))[2] == "c"
    assert recorded.text("--view", "files", "--sort", "bytes_written", "--top", "1").splitlines()[1].endswith("/c")
    for name in ("files", "folders", "filesystems", "processes", "operations", "timeline"):
        rows = recorded.rows("--view", name)
        for column in rows[0]:
            in_order = recorded.rows("--view", name, "--sort", column)
            assert sorted(map(str, in_order)) == sorted(map(str, rows)), (name, column)
        numbers = [row.number("calls" if name == "operations" else "bytes_read") for row in rows]
        column = "calls" if name == "operations" else "bytes_read"
        assert [row.number(column) for row in recorded.rows("--view", name, "--sort", column)] == sorted(numbers)[::-1]
        assert recorded.text("--view", name, "--sort", column)
    refusal = run(IOGAUGE, "report", recorded.path, "--view", "files", "--sort", "byte_read", status=2)
    assert "did you mean 'bytes_read'" in refusal.stderr


def test_the_summary_shows_many_files_as_their_folder_and_an_interpreter_as_one_row():
    os.mkdir("data")
    run(OPERATE, "fill", "20", "30", cwd="data")
    script = "import glob, json\nfor name in glob.glob('data/*/*'): open(name).read()\nopen('result', 'w').write('1')"
    summary = measure("/usr/bin/python3", "-c", script).text()

    assert f"{Path.cwd()}/data/" in summary
    assert summary.count("/data/") <= 3
    assert "Python library files)" in summary
    assert "/usr/lib/python3" not in summary.split("file or folder")[1]

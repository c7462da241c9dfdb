"""The command and the library take what people really type."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest
from harness import DATA, IOGAUGE, LIBRARY, run
from recorded import Recorded, measure

SUBCOMMANDS = ["run", "attach", "report", "diff", "top", "export", "collect", "jobs", "metrics", "events", "views"]
WRITE = ["dd", "if=/dev/zero", "of=file", "bs=512", "count=4", "status=none"]
MANY_CALLS = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=20000", "status=none"]


def preloaded(*command, **variables):
    variables = {f"IOGAUGE_{name}": value for name, value in variables.items()}
    run(*command, variables={"LD_PRELOAD": str(LIBRARY), "IOGAUGE_OUTPUT": "out", **variables})
    return Recorded("out")


def under_run(*command, **variables):
    return measure(*command, variables={f"IOGAUGE_{name}": value for name, value in variables.items()})


def report_of(recorded):
    return json.loads(recorded.text("--format", "json"))


def refusal(*words, status=2, **options):
    done = run(IOGAUGE, *words, status=status, **options)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    return done.stderr


def output_of(*words):
    return run(IOGAUGE, *words, text=False, errors=None).stdout


@pytest.fixture
def traced():
    return measure(*WRITE, options=["--level", "log"]).path


@pytest.mark.parametrize("record", [preloaded, under_run])
def test_the_library_and_the_command_read_variables_alike(record):
    recorded = record(*MANY_CALLS, LEVEL="Log", TRACE_LIMIT="64kb", STACKS="FALSE", MAX_FILES="2K", STDIO_HOOKS="Off")
    report = report_of(recorded)
    notes = "\n".join(report["notes"])
    assert report["level"] == "log"
    assert "raise --trace-limit" in notes  # 40,000 calls of 24 bytes exceed 64 KiB, but not 1 MiB.
    assert "stdio hooks" in notes
    assert "was used instead" not in notes
    assert "--stacks" in refusal("report", recorded.path, "--format", "folded", status=1)


def test_the_level_none_in_capitals_records_nothing():
    preloaded(*WRITE, LEVEL="NONE")
    assert os.listdir() == ["file"]


@pytest.mark.parametrize(
    "name, value, used",
    [
        ("LEVEL", "loud", "time"),
        ("STACKS", "deep", "0"),
        ("TRACE_LIMIT", "9G", "7000M"),
        ("TRACE_LIMIT", "0", "1G"),
        ("MAX_FILES", "-1", "2000000"),
        ("MAX_MEMORY", "1,5G", "the default"),
        ("MAX_PROCESSES", "lots", "20000"),
        ("STDIO_HOOKS", "maybe", "on"),
    ],
)
def test_a_variable_that_the_library_cannot_follow_is_named_once(name, value, used):
    recorded = preloaded("sh", "-c", '"$@"; "$@"; :', "sh", *WRITE, **{name: value})
    recorded.file("file").check(bytes_written=4096)
    # The variable is still set in the shell in which the user asks for the report.
    report = run(IOGAUGE, "report", "out", "--format", "json", variables={f"IOGAUGE_{name}": value}).stdout
    (note,) = [note for note in json.loads(report)["notes"] if "IOGAUGE_" in note]
    assert note.startswith(f"IOGAUGE_{name}={value} ")
    assert note.endswith(f"; {used} was used instead")


def test_run_names_a_bad_variable_unless_an_option_overrides_it():
    bad = {"IOGAUGE_LEVEL": "cuont"}
    assert re.search("IOGAUGE_LEVEL: 'cuont' .* did you mean 'count'", refusal("run", "true", variables=bad))
    assert report_of(measure("true", options=["--level=COUNT"], variables=bad))["level"] == "count"
    run(IOGAUGE, "run", "--help", variables=bad)


def test_switches_of_the_command_take_words():
    assert run(IOGAUGE, "run", "true", variables={"IOGAUGE_QUIET": "Yes", "IOGAUGE_TRAP": "OFF"}).stderr == ""
    assert "elapsed" in run(IOGAUGE, "run", "true", variables={"IOGAUGE_QUIET": "No"}).stderr


def test_names_and_values_have_any_letter_case(traced):
    plain = output_of("report", traced, "--view", "files", "--format", "darshan-text", "--top", "1000")
    assert output_of("Report", traced, "--VIEW", "Files", "--format=DARSHAN_TEXT", "--top", "1k") == plain
    done = run(IOGAUGE, "RUN", "-q", "--Stage", "NEVER", "--stage-interval", "2min", "--", "echo", "--Level")
    assert done.stdout == "--Level\n"


@pytest.mark.parametrize(
    "condition, status",
    [
        ("Bytes_Written==2kb", 3),
        ("BYTES_WRITTEN == 2,048 B", 3),
        ("posix_bytes_written>2KIB", 0),
        ("writes==0.004k", 3),
        ("Elapsed_Seconds<1H", 3),
        ("elapsed_seconds>60MIN", 0),
        ("writes>1KiB", 2),
    ],
)
def test_a_budget_has_any_letter_case_and_units(traced, condition, status):
    run(IOGAUGE, "report", traced, "--fail-if", condition, status=status)


@pytest.mark.parametrize(
    "words, message",
    [
        ("reprot out", "unknown subcommand 'reprot'; did you mean 'report'?"),
        ("./app", "unknown subcommand './app'; choose one of: run, attach,"),
        ("report out --view flies", "did you mean 'files'?"),
        ("report out --veiw=files", "unknown option '--veiw'; did you mean '--view'?"),
        ("report out --top", "--top needs a value"),
        ("report out --view files --view mpi", "--view may be given only once"),
        ("report out --per_rank", "did you mean '--per-rank'?"),
        ("report out --fail-if byte_written>1", "did you mean 'bytes_written'?"),
        ("export out -o t --to perfeto", "did you mean 'perfetto'?"),
        ("export out -o t", "give --to"),
        ("export out -o - --to otf2", "cannot go to standard output"),
        ("diff a b -o d.html", "diff cannot write the format"),
        ("run --levle log true", "did you mean '--level'?"),
        ("run --trace-limit 9G true", "--trace-limit: '9G' is too large; the most is 7000M"),
        ("run -o - true", "a recording is a directory"),
        ("collect -o -", "a recording is a directory"),
        ("top out --interval 1ms", "the least is 10ms"),
        ("attach 1k", "'1k' is not a number"),
    ],
)
def test_a_slip_is_explained(words, message):
    assert message in refusal(*words.split())
    assert os.listdir() == []


@pytest.mark.parametrize(
    "name, format",
    [("r.json", "json"), ("R.CSV", "csv"), ("r.txt", "text"), ("json", "text")]
    + [pytest.param(name, "html", marks=pytest.mark.needs("HTML report (D3)")) for name in ("r.html", "r.htm")],
)
def test_the_name_of_the_output_chooses_its_format(traced, name, format):
    run(IOGAUGE, "report", traced, "-o", name)
    assert Path(name).read_bytes() == output_of("report", traced, "--format", format, "-o", "-")
    run(IOGAUGE, "report", traced, "-o", name, "--format", "text")
    assert Path(name).read_bytes() == output_of("report", traced)


def test_diff_takes_the_same_outputs(traced):
    run(IOGAUGE, "diff", traced, traced, "-o", "d.json")
    assert json.loads(Path("d.json").read_text())["changes"] == []
    assert output_of("diff", traced, traced, "-o", "-").startswith(b"A: ")


@pytest.mark.parametrize(
    "format, name", [(it, f"t.{it}") for it in ("darshan", "clog2", "tlog")] + [("perfetto", "t.json")]
)
def test_an_export_goes_down_a_pipe_as_it_goes_to_a_file(traced, format, name):
    run(IOGAUGE, "export", traced, "-o", name)
    assert output_of("export", traced, "--to", format.upper(), "-o", "-") == Path(name).read_bytes()
    assert not os.path.exists("-")


@pytest.mark.parametrize("log", ["log.darshan", DATA / "clog2/mpi.clog2", DATA / "tlog/xmp2.log"], ids=os.path.basename)
def test_a_gzipped_log_reads_as_the_plain_one(traced, log):
    run(IOGAUGE, "export", traced, "-o", "log.darshan")
    plain = Path(log).read_bytes()
    # Each half is a gzip member of its own, as after `cat a.gz b.gz`.
    for folder, content in {"plain": plain, "packed": gzip.compress(plain[:100]) + gzip.compress(plain[100:])}.items():
        os.mkdir(folder)
        Path(folder, "log").write_bytes(content)
    os.mkdir("scratch")
    for words in (["report", "log", "--format", "json"], ["export", "log", "--to", "perfetto", "-o", "-"]):
        packed = run(IOGAUGE, *words, cwd="packed", variables={"TMPDIR": os.path.abspath("scratch")})
        assert packed.stdout == run(IOGAUGE, *words, cwd="plain").stdout
    assert os.listdir("scratch") == []


def test_two_gzipped_logs_are_kept_apart():
    for name in ("mpi", "user"):
        Path(name).write_bytes(gzip.compress((DATA / f"clog2/{name}.clog2").read_bytes()))
    plain = output_of("diff", DATA / "clog2/mpi.clog2", DATA / "clog2/user.clog2", "--format", "csv")
    assert b"elapsed_seconds" in plain
    assert output_of("diff", "mpi", "user", "--format", "csv") == plain


def test_a_bad_gzipped_file_is_named():
    log = (DATA / "clog2/mpi.clog2").read_bytes()
    packed = gzip.compress(log)
    for content, cause in {
        packed[:-20]: "gzip cannot unpack it: unexpected end of file",
        packed[:-8] + bytes(8): "gzip cannot unpack it: incorrect data check",
        gzip.compress(b"some text"): "holds no Darshan, CLOG2 or tlog file",
        gzip.compress(log[:50]): "",
    }.items():
        Path("log.gz").write_bytes(content)
        assert re.match(f"iogauge: cannot read 'log.gz': .*{cause}", refusal("report", "log.gz", status=1))
    Path("log.gz").write_bytes(packed)
    assert "TMPDIR" in refusal("report", "log.gz", status=1, variables={"TMPDIR": "absent"})


@pytest.mark.parametrize("subcommand", ["", *SUBCOMMANDS])
def test_help_has_none_of_the_parsers_notation(subcommand):
    text = run(IOGAUGE, *subcommand.split(), "--help").stdout
    assert text.startswith(f"Usage: iogauge {subcommand}")
    assert re.findall(r"[{}]|TEXT|U?INT\b|FLOAT|REQUIRED|Env:|Positionals|\w=\d", text) == []
    assert run(IOGAUGE, "help", *subcommand.split()).stdout == text

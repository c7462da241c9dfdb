"""Every family of replaced functions that works on streams."""

from pathlib import Path

from harness import run
from recorded import measure
from run_checks import each_build, measure_everything, write_lines

streams = each_build("streams")


def test_each_form_of_output_counts_its_bytes_once(streams):
    measured = streams.play("writes")
    files = measured.files()
    by_lines = ("fprintf", "fwrite", "fwrite_unlocked", "fputs", "fwprintf", "fputws", "fdopen", "unbuffered")
    for form in (*by_lines, "fputc", "putc_unlocked"):
        files[form].check(bytes_written=10_000, STDIO_BYTES_WRITTEN=10_000, STDIO_MAX_BYTE_WRITTEN=9999, opens=1)
    for form in by_lines:
        files[form].check(STDIO_WRITES=1000)
    files["fputc"].check(STDIO_WRITES=10_000)
    files["unbuffered"].check(writes=1000)
    measured.totals().check(bytes_written=100_000)


def test_each_form_of_input_counts_its_bytes_once(streams):
    by_lines = ("fgets", "fread", "fscanf", "fgetws", "getline")
    forms = (*by_lines, "fgetc", "getc_unlocked", "ungetc")
    write_lines(1000, *forms)
    files = streams.play("reads").files()
    for form in forms:
        files[form].check(bytes_read=10_000, STDIO_BYTES_READ=10_000, STDIO_MAX_BYTE_READ=9999)
    for form in by_lines:
        files[form].check(STDIO_READS=1000)
    files["fgetc"].check(STDIO_READS=10_000)


def test_a_wide_streams_bytes_are_those_of_its_encoding(streams):
    streams.play("multibyte").file("file").check(bytes_written=6, STDIO_BYTES_WRITTEN=6)


def test_no_total_adds_the_stream_and_descriptor_layers(streams):
    measured = streams.play("round_trip")
    for row in (measured.file("file"), measured.totals()):
        row.check(bytes_read=10_000, bytes_written=10_000)


def test_the_standard_streams(streams):
    write_lines(100, "input")
    files = measure_everything("sh", "-c", '"$0" standard <input >out 2>err', streams.program).files()
    files["input"].check(bytes_read=1000, STDIO_BYTES_READ=10)
    files["out"].check(bytes_written=21, STDIO_BYTES_WRITTEN=21, STDIO_WRITES=3)
    message = len("x: No such file or directory\n")
    files["err"].check(bytes_written=message, STDIO_BYTES_WRITTEN=message)


def test_a_stream_after_freopen_and_dup2(streams):
    files = streams.play("reopens").files()
    for name, size in {"first": 100, "second": 20, "third": 3}.items():
        files[name].check(bytes_written=size, STDIO_BYTES_WRITTEN=size)


def test_popen(streams):
    files = streams.play("pipes").files()
    files["file"].check(bytes_read=500, bytes_written=500)
    files["(pipes)"].check(bytes_read=1000, bytes_written=1000)


def test_a_stream_in_memory_does_no_io(streams):
    streams.play("in_memory").totals().check(bytes_written=0, writes=0)


def test_without_the_stdio_hooks_streams_count_what_the_program_asks_for(streams):
    def unhooked(*command):
        return measure(*command, variables={"IOGAUGE_STDIO_HOOKS": "0"})

    measured = unhooked(streams.program, "round_trip")
    measured.file("file").check(bytes_read=10_000, bytes_written=10_000, STDIO_WRITES=1000, STDIO_MAX_BYTE_WRITTEN=-1)
    assert "the stdio hooks were off" in measured.text()
    assert "stdio hooks" not in streams.play("round_trip").text()

    assert unhooked("sed", "s/ //g", "file").stdout == run("sed", "s/ //g", "file").stdout
    unhooked(streams.program, "writes")
    assert Path("putc_unlocked").read_text() == "123456789\n" * 1000

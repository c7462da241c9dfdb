import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import IOGAUGE
from sites import BUILT, SOURCES, SitesTest, site

pytestmark = pytest.mark.needs("libunwind", "libdw")


class Lines(SitesTest):
    def assert_known_sites(self):
        rows = self.sites()
        self.assert_site(rows, "leaf", "leaf", 42, 4200)
        self.assert_site(rows, "inlined", "inlined", 1, 7)
        self.assert_site(rows, "pread", "known", 1, 1000)
        self.assert_site(rows, "fopen", "known", 1, 0)
        self.assert_site(rows, "fprintf", "known", 3, 15)
        self.assertEqual(self.row_at("failure", rows)["failures"], "1")
        self.assertEqual(self.row_at("leaf", rows)["path"], str(self.dir / "data"))
        self.assertEqual(Path(self.row_at("leaf", rows)["file"]).resolve(), SOURCES / "lines.c")
        return rows

    def test_each_call_is_at_its_line_and_the_lines_add_up_to_the_files(self):
        for options, program in (
            ("--stacks", "lines"),
            ("--stacks=1", "lines"),
            ("--stacks=256 --level count", "lines"),
            ("--level log_detailed", "lines"),
            ("--level all", "lines"),
            ("--trap --stacks", "lines"),
            ("--trap --level log_detailed", "lines"),
            ("--trap --stacks", "lines-static"),
        ):
            with self.subTest(options=options, program=program):
                self.measure(options, program, "known")
                rows = self.assert_known_sites()
                written = sum(int(row["bytes"]) for row in rows if row["operation"] == "write")
                self.assertEqual(written, sum((self.dir / name).stat().st_size for name in ("data", "text", "late")))
                seconds = self.row_at("leaf", rows)["seconds"]
                self.assertTrue(seconds == "" if "count" in options else float(seconds) > 0)

    def test_what_exit_flushes_is_not_given_to_the_last_caller(self):
        for options, function in (("--stacks", r"^(__GI_)?exit\b"), ("--level log_detailed", "^$")):
            self.measure(options, "lines", "known")
            (flush,) = (row for row in self.sites() if row["operation"] == "write" and row["path"].endswith("/late"))
            self.assertRegex(flush["function"], function)

    def test_folded_stacks_tell_the_ways_to_a_line_apart(self):
        for options, program in (("", "lines"), ("--trap", "lines-static")):
            self.measure(f"--stacks --level count {options}", program, "known")
            weights = self.folded("--include", "data")
            for way, calls in (("one_way;leaf", 30), ("another_way;leaf", 12), ("inlined", 1)):
                (found,) = (weight for stack, weight in weights.items() if f";main;play;known;{way};" in stack)
                self.assertEqual(found, calls)

    def test_a_repeated_stack_is_told_from_one_that_ends_at_the_same_place(self):
        self.measure("--stacks --level count", "lines", "lookalikes")
        found = {stack.partition("lookalikes;")[2]: calls for stack, calls in self.folded("--include", "null").items()}
        ways = {"left": 2000, "right": 4000, "across_gap;deep;down_to": 2000, "shallow;down_to": 4000}
        ways |= {"at_boundary;wide;realigned": 2000, "at_boundary;narrow;realigned": 4000}
        self.assertEqual(found, {"create;open": 1} | {f"{way};leaf;write": calls for way, calls in ways.items()})

    def test_a_stack_has_as_many_frames_as_asked_for(self):
        self.measure("--stacks=2 --level count", "lines", "known")
        weights = self.folded()
        self.assertEqual(weights["one_way;leaf;write"], 30)
        self.assertEqual(weights["main;play;known;write"], 3)  # play is inlined, and libc's stdio is not counted

    def test_sites_survive_sigkill(self):
        self.measure("--stacks", "lines", "killed", status=-signal.SIGKILL)
        self.assert_known_sites()

    def test_a_forked_child_has_its_own_stacks(self):
        for options in ("--stacks", "--stacks --trap", "--level log_detailed"):
            self.measure(options, "lines", "forks")
            self.assert_site(self.sites(), "leaf", "leaf", 42, 4200)

    def test_attaching(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([BUILT / "lines", "when-told"], cwd=self.dir, **pipes) as program:
            program.stdout.readline()
            command = [IOGAUGE, "attach", str(program.pid), "--stacks", "-o", self.new_recording()]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as attached:
                self.assertIn("attached", attached.stderr.readline())
                program.communicate(b"\n")
                attached.communicate()
        self.assertEqual(program.returncode, 0)
        self.assert_known_sites()

    def test_past_the_cpp_library_and_its_headers(self):
        self.measure("--stacks", "exceptions")
        self.assert_site(self.sites(), "endl", "store::Journal::append(int)", 10, 20)

    def test_past_the_fortran_library(self):
        self.measure("--stacks", "records")
        self.assert_site(self.sites(), "flush", "save_record", 1, 8)

    def test_a_plugin_that_takes_anothers_address_has_its_own_lines_and_stack(self):
        for suffix in ("", "-without-id"):
            names = [
                f"./{shutil.copy(BUILT / f'lib{name}{suffix}.so', self.dir).split('/')[-1]}"
                for name in ("first", "second", "first")
            ]
            for options in ("--stacks", "--stacks --trap", "--level log_detailed"):
                with self.subTest(options=options, suffix=suffix):
                    addresses = self.measure(options, "lines", "plugins", *names, *names).split()
                    self.assertEqual(len(set(addresses[-2:])), 1)
                    rows = self.sites()
                    self.assert_site(rows, "first", "work", 4, 44)
                    self.assert_site(rows, "second", "work", 2, 44)
                    if "stacks" in options:
                        stacks = self.folded("--include", "data")
                        self.assertEqual({";main;play;plugins;" in stack for stack in stacks}, {True}, stacks)

    def test_a_site_has_few_rows_however_many_files(self):
        self.measure("--stacks", "lines", "many-files", "500")
        self.assert_site(self.sites(), "leaf", "leaf", 500, 50000)
        self.assert_site(self.sites("--include", "file*"), "leaf", "leaf", 64, 6400)

    def test_past_the_limit_on_stacks_a_call_keeps_its_line(self):
        self.measure("--stacks=18", "lines", "many-stacks", "17")
        self.assertRegex(self.report(), rf"131,072 .* write .*lines.c:{site('leaf')[1]} (.|\n)*note: some calls")

    def test_formats(self):
        self.measure("--stacks", "lines", "known")
        self.assertRegex(self.report(), rf"42 +4200 B +write +\S+/lines.c:{site('leaf')[1]} +leaf\n")
        self.assertRegex(self.report("--top", "1"), r"\(\d+ more sites\)\n.*total\n")
        (row,) = (row for row in json.loads(self.report("--format", "json"))["sites"] if row["function"] == "leaf")
        self.assertEqual((row["line"], row["calls"], row["bytes"]), (site("leaf")[1], 42, 4200))
        self.assertEqual(self.row_at("leaf", self.sites("--per-rank"))["rank"], "0")

    def test_a_recording_without_sites_says_how_to_get_them(self):
        self.measure("", "lines", "known")
        self.assertIn("--stacks", self.report())
        self.assertEqual(self.sites(), [])
        self.assertIn("--stacks", self.iogauge("report", self.recording, "--format", "folded", status=1).stderr)

    def test_without_libunwind_a_call_has_its_caller(self):
        (self.dir / "libunwind.so.8").write_text("not a library")
        self.measure("--stacks", "lines", "known", LD_LIBRARY_PATH=str(self.dir))
        self.assert_known_sites()
        self.assertIn("libunwind could not be used", self.report())


class ChangedFiles(SitesTest):
    def run_copy(self, *strip):
        self.program = Path(shutil.copy(BUILT / "lines", self.dir / "program"))
        if strip:
            self.run_here("objcopy", *strip, self.program)
        self.measure("--stacks", self.program, "known")

    def assert_only_offset(self, reason):
        (row,) = (row for row in self.sites() if row["bytes"] == "4200")
        self.assertEqual((row["file"], row["line"]), (str(self.program), ""))
        offset = int(re.fullmatch(r"program\+(0x[0-9a-f]+)", row["function"])[1], 16)
        line = self.run_here("addr2line", "-e", BUILT / "lines", hex(offset - 1)).stdout
        self.assertRegex(line, rf"lines.c:{site('leaf')[1]}\b")
        self.assertIn(reason, self.report())

    def test_stripped_and_no_server_is_asked(self):
        self.run_copy("--strip-all")
        self.assert_only_offset("-g")
        with socket.create_server(("127.0.0.1", 0)) as server:
            variables = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": "1"}
            self.measure("--stacks --trap", self.program, "known", **variables)
            self.report(**variables)
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)

    def test_symbols_without_lines(self):
        self.run_copy("--strip-debug")
        (row,) = (row for row in self.sites() if row["bytes"] == "4200")
        self.assertRegex(row["function"], r"^leaf\+0x")

    def test_a_static_program_without_lines_is_shown_past_libc(self):
        self.run_here("objcopy", "--strip-debug", BUILT / "lines-static", "program")
        self.measure("--stacks --trap", self.dir / "program", "known")
        functions = {row["bytes"]: row["function"].split("+")[0] for row in self.sites()}
        self.assertEqual((functions["4200"], functions["15"]), ("leaf", "known"))

    def test_rebuilt_or_gone(self):
        self.run_copy()
        shutil.copy(BUILT / "hazards", self.program)
        self.assert_only_offset("has changed")
        self.program.unlink()
        self.assert_only_offset("cannot be read")
        os.mkfifo(self.program)
        self.assert_only_offset("cannot be read")

    def test_rebuilt_without_a_build_id(self):
        plugin = shutil.copy(BUILT / "libfirst-without-id.so", self.dir / "plugin.so")
        os.utime(plugin, (0, time.time() - 10))
        self.measure("--stacks", "lines", "plugins", plugin)
        self.assert_site(self.sites(), "first", "work", 1, 11)
        shutil.copy(BUILT / "libsecond-without-id.so", plugin)
        (row,) = (row for row in self.sites() if row["bytes"] == "11")
        self.assertEqual((row["file"], row["line"]), (str(plugin), ""))

    def test_only_the_sites_that_are_shown_get_a_note(self):
        plugin = shutil.copy(BUILT / "libfirst-without-id.so", self.dir / "plugin.so")
        self.measure("--stacks", "lines", "plugins", plugin)
        os.unlink(plugin)
        # The plugin moves 11 bytes, and the call that opens the file moves none.
        for order, is_shown in (([], True), (["--reverse"], False)):
            text = self.report("--include=*/data", "--top=1", "--sort=bytes", *order)
            self.assertEqual(("plugin.so+0x" in text, "cannot be read" in text), (is_shown, is_shown), text)

    def test_a_separate_debug_file_is_used_if_it_belongs(self):
        self.run_here("objcopy", "--only-keep-debug", BUILT / "lines", "kept")
        self.run_copy("--strip-all", "--add-gnu-debuglink=kept")
        self.assert_site(self.sites(), "leaf", "leaf", 42, 4200)
        shutil.copy(BUILT / "hazards", self.dir / "kept")
        self.assert_only_offset("-g")

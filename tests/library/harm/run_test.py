"""`iogauge run` is transparent: the command runs, and can be signalled, as it does bare."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys

import pytest
from harness import IOGAUGE, LIBRARY, MPIEXEC, Scratch
from running import eventually, status_of

RUN = [IOGAUGE, "run", "-q"]
MODES = {"bare": [], "preloaded": [*RUN, "--"], "trapped": [*RUN, "--trap", "--"]}
WRITE = ["dd", "if=/dev/zero", "of=data", "bs=100000", "count=3", "status=none"]

# It prints its pid, and then each signal that its arguments name as it arrives.
LISTENER = """
import os, signal, sys
wanted = {int(word) for word in sys.argv[1:]}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(os.getpid(), flush=True)
while True:
    info = signal.sigwaitinfo(wanted)
    print(info.si_signo, info.si_status, flush=True)
"""


def python(program, *words):
    return [sys.executable, "-S", "-c", program, *map(str, words)]


class Case(Scratch):
    def report(self, recording):
        return self.run_here(IOGAUGE, "report", recording).stdout

    def recordings(self, folder=None):
        return sorted((folder or self.dir).glob("iogauge-*"))


class Signals(Case):
    def setUp(self):
        super().setUp()
        signal.alarm(120)  # A lost signal would leave a test waiting for ever.
        self.addCleanup(signal.alarm, 0)

    def start(self, mode, command):
        """Returns the job, and the pid that the program prints first."""
        # With -o, a job that is killed leaves nothing in /dev/shm.
        prefix = MODES[mode] and [*MODES[mode][:-1], "-o", f"out{len(os.listdir(self.dir))}", "--"]
        job = subprocess.Popen([*prefix, *command], cwd=self.dir, stdout=subprocess.PIPE, text=True, process_group=0)
        self.enterContext(job)
        self.addCleanup(job.kill)
        return job, int(job.stdout.readline())

    def listeners(self, *signals):
        for mode in MODES:
            yield mode, *self.start(mode, python(LISTENER, *map(int, signals)))

    def heard(self, job):
        return int(job.stdout.readline().split()[0])

    def test_a_handled_signal_arrives_once_and_stops_nothing(self):
        handled = [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCHLD, signal.SIGCONT, signal.SIGRTMIN]
        for mode, job, _ in self.listeners(*handled, signal.SIGRTMAX):
            for send in (os.kill, os.killpg):
                for number in handled:
                    send(job.pid, number)
                    self.assertEqual(self.heard(job), number, mode)
                    os.kill(job.pid, signal.SIGRTMAX)  # A second copy would come before this one.
                    self.assertEqual(self.heard(job), signal.SIGRTMAX, mode)
            self.assertEqual(os.waitpid(job.pid, os.WNOHANG | os.WUNTRACED), (0, 0), mode)

    def test_the_job_stops_and_goes_on_with_the_program(self):
        for mode, job, program in self.listeners(signal.SIGUSR1):
            targets = (job.pid, -job.pid, program)
            pairs = [(target, target) for target in targets] + [(-job.pid, job.pid), (program, job.pid)]
            for number in (signal.SIGTSTP, signal.SIGSTOP):
                for stopped, continued in pairs:
                    os.kill(stopped, number)
                    self.assertEqual(os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]), number, mode)
                    # A traced program's stop shows as "t".
                    self.assertTrue(eventually(lambda pid=program: status_of(pid, "State") in ("T", "t")), mode)
                    os.kill(continued, signal.SIGCONT)
                    self.assertTrue(os.WIFCONTINUED(os.waitpid(job.pid, os.WCONTINUED)[1]), mode)
                    os.kill(job.pid, signal.SIGUSR1)
                    self.assertEqual(self.heard(job), signal.SIGUSR1, mode)

    def test_killing_a_stopped_program_ends_the_job(self):
        for mode, job, program in self.listeners(signal.SIGUSR1):
            os.kill(program, signal.SIGSTOP)
            os.waitpid(job.pid, os.WUNTRACED)
            os.kill(program, signal.SIGKILL)
            self.assertEqual(job.wait(), -signal.SIGKILL, mode)

    def test_queued_signals_keep_their_values(self):
        # The value lies where si_status does.
        send = "import ctypes, sys; [ctypes.CDLL(None).sigqueue(*map(int, sys.argv[1:]), n) for n in range(200)]"
        for mode, job, _ in self.listeners(signal.SIGRTMIN):
            self.run_here(*python(send, job.pid, int(signal.SIGRTMIN)))
            self.assertEqual([int(job.stdout.readline().split()[1]) for _ in range(200)], list(range(200)), mode)

    def test_sigkill_ends_the_program(self):
        # A change of user clears the parent-death signal, as this prctl does.
        for prelude in ("", "import ctypes; ctypes.CDLL(None).prctl(1, 0)"):
            for mode in MODES:
                job, program = self.start(mode, python(prelude + LISTENER, int(signal.SIGUSR1)))
                job.send_signal(signal.SIGUSR1)
                self.heard(job)
                job.kill()
                self.assertTrue(eventually(lambda pid=program: status_of(pid, "State") in ("Z", "")), mode)

    def test_a_program_that_makes_its_own_group_gets_the_groups_signals(self):
        for mode in MODES:
            job, _ = self.start(mode, python("import os; os.setpgid(0, 0)" + LISTENER, int(signal.SIGUSR1)))
            os.killpg(job.pid, signal.SIGUSR1)
            self.assertEqual(self.heard(job), signal.SIGUSR1, mode)

    def test_a_signal_to_the_parent_reaches_whoever_started_the_job(self):
        script = 'trap "echo told" USR1; "$@" sh -c "kill -USR1 \\$PPID"; echo status $?'
        for mode, prefix in MODES.items():
            self.assertEqual(self.run_here("sh", "-c", script, "sh", *prefix).stdout, "told\nstatus 0\n", mode)


class Inherited(Case):
    def test_timers_and_pending_signals_are_the_commands(self):
        starter = (
            "import os, signal as s, sys; s.alarm(500); s.pthread_sigmask(s.SIG_BLOCK, [10]); os.kill(os.getpid(), 10)"
        )
        probe = python("import signal as s; print(s.alarm(0) > 400, [int(n) for n in s.sigpending()])")
        for prefix in MODES.values():
            command = python(starter + "; os.execv(sys.argv[1], sys.argv[1:])", *prefix, *probe)
            self.assertEqual(self.run_here(*command).stdout, "True [10]\n")


class Terminal(Case):
    def converse(self, *steps):
        """Types each line into an interactive shell, and waits for the text that follows it."""
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self.dir)
            os.execvpe("bash", ["bash", "--norc", "-i"], {**os.environ, "HISTFILE": "/dev/null", "PS1": "outer>"})
        self.addCleanup(os.waitpid, pid, 0)
        self.addCleanup(os.close, terminal)
        for line, awaited in steps:
            os.write(terminal, f"{line}\n".encode())
            seen = ""
            while awaited not in seen:
                self.assertTrue(select.select([terminal], [], [], 30)[0], seen)
                seen += os.read(terminal, 999).decode()

    def test_a_command_that_makes_itself_a_group_leader_can_read(self):
        reader = "sh -c 'echo $((6 * 7)); read line; echo got-$line'"
        leader = (
            f"{sys.executable} -S -c 'import os; os.setpgid(0, 0); print(6 * 7, flush=True); print(\"got-\" + input())'"
        )
        for command in (f"timeout 60 {reader}", leader):
            self.converse((f"{IOGAUGE} run -q -- {command}", "42\r\n"), ("typed", "got-typed\r\n"), ("", "outer>"))

    def test_a_shell_that_is_suspended_goes_on_after_fg(self):
        self.converse(
            (f"PS1=inner$((1 + 1)) MARK=kept {IOGAUGE} run -q -- bash --norc -i", "inner2"),
            ("suspend", "Stopped"),
            ("fg", "inner2"),
            ("echo is-$MARK", "is-kept"),
            ("exit", "outer>"),
        )


class Zombies(Case):
    def test_no_process_is_left(self):
        # As a subreaper, this program inherits whatever the job leaves behind.
        reaper = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)
subprocess.run(sys.argv[1:])
try:
    print(os.wait())
except ChildProcessError:
    print("none")
"""
        for prefix in [*MODES.values(), [*RUN, "-o", "/proc", "--"]]:
            for command in (["true"], ["sh", "-c", "kill $$"], ["./missing"]):
                self.assertEqual(self.run_here(*python(reaper, "env", *prefix, *command)).stdout, "none\n", prefix)


class Nesting(Case):
    def test_both_recordings_hold_the_command(self):
        for outer in ([], ["--trap"]):
            for inner in ([], ["--trap"], ["-o", "iogauge-named"], ["--trap", "-o", "iogauge-named"]):
                with self.subTest(outer=outer, inner=inner):
                    for old in [self.dir / "outer", *self.recordings()]:
                        shutil.rmtree(old, ignore_errors=True)
                    command = [*RUN, *outer, "--", *RUN, *inner, "--", *WRITE]
                    self.run_here(*command, variables={"IOGAUGE_OUTPUT": "outer"})
                    (own,) = self.recordings()
                    self.assertEqual((self.written(own, "data"), self.written("outer", "data")), (300000, 300000))
                    self.assertNotIn("bypassed", self.report("outer"))

    def test_under_plain_preloading(self):
        variables = {"LD_PRELOAD": str(LIBRARY), "IOGAUGE_OUTPUT": "outer"}
        self.run_here(*RUN, "--", *WRITE, variables=variables)
        self.assertEqual([self.written(place, "data") for place in ("outer", *self.recordings())], [300000] * 2)

    @pytest.mark.needs("mpich")
    def test_ranks_inside_a_measured_launcher(self):
        self.run_here(*RUN, "-o", "outer", "--", *MPIEXEC, "-n", "3", *RUN, "--", *WRITE)
        self.assertEqual([self.written(place, "data") for place in ("outer", *self.recordings())], [900000] * 2)


class WithoutOutput(Case):
    def test_a_working_directory_that_cannot_be_written(self):
        (self.dir / "gone").mkdir()
        write = [word.replace("of=", f"of={self.dir}/") for word in WRITE]
        for enter in ("cd gone; rmdir ../gone", "cd /proc/sys"):
            script = ["sh", "-c", enter + '; exec "$@"', "sh", *RUN, "--", *write]
            done = self.run_here(*script, variables={"TMPDIR": str(self.dir)})
            (recording,) = self.recordings()
            self.assertRegex(done.stderr, rf"\Aiogauge: cannot create .*; recording in '{recording}'\n\Z")
            self.assertEqual(self.written(recording, "data"), 300000)
            shutil.rmtree(recording)

    def test_ranks_agree_on_the_next_free_name(self):
        step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
        (self.dir / "iogauge-dd-7_0").touch()
        for rank in "0110":
            self.run_here(*RUN, "--", *WRITE, variables={**step, "SLURM_PROCID": rank})
        self.assertEqual([self.written(f"iogauge-dd-7_0-{number}", "data") for number in (2, 3)], [600000] * 2)

    def test_a_name_that_is_taken_while_the_command_runs(self):
        take = 'for ago in $(seq 0 30); do mkdir iogauge-sh-$(date -d "-$ago sec" +%Y%m%d-%H%M%S)-$PPID; done; "$@"'
        self.run_here(*RUN, "--", "sh", "-c", take, "sh", *WRITE)
        (used,) = (place for place in self.recordings() if os.listdir(place))
        self.assertEqual((used.name[-2:], self.written(used, "data")), ("-2", 300000))

    def test_a_launcher_without_a_job_id(self):
        said = [self.run_here(*RUN, "--", *WRITE, variables={"PMI_RANK": n, "PMI_SIZE": "2"}).stderr for n in "01"]
        self.assertEqual([text.count("\n") for text in said], [1, 0])
        self.assertEqual([self.written(place, "data") for place in self.recordings()], [300000] * 2)

    def test_a_missing_library(self):
        alone = shutil.copy(IOGAUGE, self.dir / "alone")
        done = self.run_here(alone, "run", "--", "sh", "-c", "exit 7", status=7)
        self.assertRegex(done.stderr, r"\Aiogauge: cannot find .* unmeasured\n\Z")
        self.assertEqual(self.run_here(alone, "run", "-o", "out", "--", "echo", "ran", status=1).stdout, "")

    def test_trapping_that_is_not_possible(self):
        traced = ["strace", "-f", "-o", "/dev/null", "-e", "trace=none", *RUN, "--trap"]
        self.assertRegex(self.run_here(*traced, "--", *WRITE).stderr, r"\Aiogauge: cannot trap .*\n\Z")
        self.assertEqual([self.written(place, "data") for place in self.recordings()], [300000])
        self.assertEqual(self.run_here(*traced, "-o", "out", "--", "echo", "ran", status=1).stdout, "")


class OutputFromVariable(Case):
    def test_a_directory_in_use_gives_way_to_the_default(self):
        self.run_here(*RUN, "--", "true", variables={"IOGAUGE_OUTPUT": "taken"})
        done = self.run_here(*RUN, "--", *WRITE, variables={"IOGAUGE_OUTPUT": "taken"})
        self.assertRegex(done.stderr, "'taken' already holds a recording; recording in 'iogauge-dd-")
        self.assertEqual(self.written(self.recordings()[0], "data"), 300_000)
        self.run_here(*RUN, "-o", "taken", "--", "true", variables={"IOGAUGE_OUTPUT": "taken"}, status=1)

    def test_too_few_descriptors_do_not_stop_the_command(self):
        for limit in range(4, 14):
            self.assertEqual(self.run_here("prlimit", f"--nofile={limit}", *RUN, "--", "echo", "ran").stdout, "ran\n")


class OutputInUse(Case):
    @pytest.mark.needs("mpich")
    def test_a_second_mpich_job_of_the_same_size(self):
        command = [*RUN, "-o", "out", "--", "echo", "ran"]
        first = self.run_here(*MPIEXEC, "-n", "1", *command, ":", "-n", "2", "true")
        before = sorted(os.listdir(self.dir / "out"))
        second = self.run_here(*MPIEXEC, "-n", "3", "sh", "-c", '"$@"; true', "sh", *command)
        self.assertEqual((first.stdout, second.stdout, second.stderr.count("already holds")), ("ran\n", "", 3))
        self.assertEqual(sorted(os.listdir(self.dir / "out")), before)

    def test_a_requeued_job(self):
        step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
        for out, plugin in (("plain", {}), ("pmix", {"PMIX_NAMESPACE": "slurm.pmix.7.0"})):
            command = [*RUN, "-o", out, "--", "true"]
            self.run_here(*command, variables={**step, **plugin, "SLURM_PROCID": "0"})
            late = {**step, **plugin, "SLURM_PROCID": "1"}
            again = self.run_here(*command, variables={**late, "SLURM_RESTART_COUNT": "1"}, status=1)
            self.assertIn("already holds a recording", again.stderr)
            self.run_here(*command, variables=late)


class InteractiveStep(Case):
    def setUp(self):
        super().setUp()
        self.step = {
            "SLURM_JOB_ID": "8",
            "SLURM_STEP_ID": "0",
            "SLURM_PROCID": "0",
            "SLURM_STEP_NUM_TASKS": "4",
            "SLURM_TASK_PID": str(os.getpid()),
            "SLURM_PTY_PORT": "4000",
        }

    def test_a_typed_command_is_no_rank(self):
        pmix = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.8.0"}
        for plugin in ({}, pmix, {"PMI_RANK": "0", "PMI_SIZE": "4"}):
            for options in ([], ["--trap"]):
                summary = self.run_here(IOGAUGE, "run", *options, "true", variables={**self.step, **plugin}).stderr
                self.assertIn("elapsed", summary)
                self.assertNotIn("left no data", summary)

    def test_the_task_itself_is_a_rank(self):
        self.run_here("sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "sh", *RUN, "-o", "out", "true", variables=self.step)
        self.assertIn("ranks 1-3 left no data", self.report("out"))

    def test_a_wrapper_script_of_an_inner_srun_is_a_rank(self):
        daemon = shutil.copy("/bin/sh", self.dir / "slurmstepd")
        wrapper = ["sh", "-c", 'SLURM_TASK_PID=$$ "$@"; true', "sh", *RUN, "-o", "out", "true"]
        self.run_here(daemon, "-c", '"$@"; true', "sh", *wrapper, variables=self.step, start_new_session=True)
        self.assertIn("ranks 1-3 left no data", self.report("out"))

    @pytest.mark.needs("mpich")
    def test_mpiexec_gives_ranks(self):
        self.run_here(*MPIEXEC, "-n", "4", *RUN, "--", *WRITE, variables=self.step)
        (recording,) = self.recordings()
        rows = self.rows(recording, "--view", "files", "--per-rank", "--include", "data")
        self.assertEqual(sorted(row["rank"] for row in rows), list("0123"))


class TrappedSanitizers(Case):
    def test_they_run_with_leak_checking_off(self):
        (self.dir / "main.c").write_text('#include <stdio.h>\nint main(void) { puts("ran"); return 7; }\n')
        asking = {"ASAN_OPTIONS": "detect_leaks=1", "LSAN_OPTIONS": "detect_leaks=1"}
        for name in ("address", "thread", "leak", "memory"):
            with self.subTest(name):
                self.run_here("clang", f"-fsanitize={name}", "main.c", "-o", name)
                command = [*RUN, "--trap", "-o", f"{name}.out", f"./{name}"]
                done = self.run_here(*command, variables=asking, status=7)
                self.assertEqual((done.stdout, done.stderr), ("ran\n", ""))
                self.assertIn("leak checking was off", self.report(f"{name}.out"))

"""Recording every job through plain LD_PRELOAD, and leaving one file a node."""

import os
import pwd
import shutil
import socket
import stat
import subprocess

import pytest
from harness import IOGAUGE, LIBRARY, Scratch

PACK = f"node@{socket.gethostname()}.iog"
THREE_WRITERS = "for n in 1 2 3; do head -c 1000 /dev/zero >> data; done; :"


class Site(Scratch):
    def setUp(self):
        super().setUp()
        self.local = self.dir / "local"
        self.local.mkdir()
        self.job_directory = self.local / f"iogauge-{os.geteuid()}-job-17"

    def scheduler(self, job="17"):
        return {"SLURM_JOB_ID": job, "IOGAUGE_LOCAL_DIR": str(self.local)}

    def job(self, script=THREE_WRITERS, job="17", **variables):
        variables = {**self.scheduler(job), "LD_PRELOAD": str(LIBRARY), **variables}
        return self.run_here("sh", "-c", script, variables=variables)

    def collect(self, *before, job="17", status=0):
        return self.run_here(*before, IOGAUGE, "collect", "-o", "out", variables=self.scheduler(job), status=status)


class SiteWide(Site):
    def test_each_job_has_its_own_private_directory_and_leaves_one_file(self):
        self.job("umask 0; " + THREE_WRITERS)
        self.job("echo other > other", job="18")
        self.assertEqual(stat.S_IMODE(self.job_directory.stat().st_mode), 0o700)
        self.assertEqual({stat.S_IMODE(file.stat().st_mode) for file in self.job_directory.iterdir()}, {0o600})
        self.collect()
        self.assertEqual(os.listdir(self.dir / "out"), [PACK])
        self.assertEqual(stat.S_IMODE((self.dir / "out" / PACK).stat().st_mode), 0o600)
        self.assertEqual(os.listdir(self.local), [f"iogauge-{os.geteuid()}-job-18"])
        self.assertEqual((self.written("out", "data"), self.written("out", "other")), (3000, 0))
        self.assertEqual(self.written(f"out/{PACK}", "data"), 3000)
        self.assertGreater(float(self.rows("out")[0]["elapsed_seconds"]), 0)

    def test_nothing_is_recorded_outside_a_job(self):
        self.job(job="")
        self.assertEqual(os.listdir(self.local), [])

    def test_the_environment_of_children_is_left_alone(self):
        self.assertEqual(self.job("env env env").stdout.count("IOGAUGE_LOCAL_DIR="), 1)

    def test_excluded_programs_are_left_out_but_not_their_children(self):
        self.job(THREE_WRITERS + "; seq 9 > counted; :", IOGAUGE_EXCLUDE="sh, he*d,se")
        self.collect()
        self.assertEqual([os.path.basename(row["program"]) for row in self.rows("out", "--per-rank")], ["seq"])
        self.assertEqual(self.written("out", "counted"), 18)
        self.assertIn("IOGAUGE_EXCLUDE", self.run_here(IOGAUGE, "report", "out").stdout)

    def test_past_the_process_limit_totals_stay_exact(self):
        self.job("for n in $(seq 300); do head -c 10 /dev/zero >> data; done; :", IOGAUGE_MAX_PROCESSES="20")
        self.assertLess(len(os.listdir(self.job_directory)), 290)
        self.collect()
        self.assertEqual(int(self.rows("out")[0]["bytes_written"]), 3000 + 9 * 2 + 90 * 3 + 201 * 4)
        report = self.run_here(IOGAUGE, "report", "out", "--fail-if", "processes>290", status=1)
        self.assertIn("IOGAUGE_MAX_PROCESSES", report.stdout)
        self.assertNotIn("could not grow", report.stdout)

    def test_collecting_twice_changes_nothing(self):
        self.job()
        self.collect()
        before = (self.dir / "out" / PACK).read_bytes()
        self.assertIn("nothing to collect", self.collect().stderr)
        self.assertEqual((self.dir / "out" / PACK).read_bytes(), before)

    def test_collecting_can_be_killed_at_every_step(self):
        self.job()
        shutil.copytree(self.job_directory, self.dir / "kept")
        kills = 0
        for call in ("flock", "pwrite64", "fdatasync", "unlink", "ftruncate"):
            for number in range(1, 100):
                shutil.rmtree(self.dir / "out", ignore_errors=True)
                shutil.copytree(self.dir / "kept", self.job_directory, dirs_exist_ok=True)
                killer = ["strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}"]
                finished = self.collect(*killer, status=None).returncode == 0
                between = self.run_here(IOGAUGE, "report", "out", "--format", "csv", status=None)
                is_told = ",3000," in between.stdout or f"{PACK}'" in between.stderr
                self.assertTrue(is_told or not (self.dir / "out").exists(), (call, number, between))
                self.collect()
                totals = self.rows("out")[0]
                self.assertEqual((totals["bytes_written"], totals["processes"]), ("3000", "4"), (call, number))
                self.assertEqual((os.listdir(self.local), os.listdir(self.dir / "out")), ([], [PACK]))
                if finished:
                    break
                kills += 1
        self.assertGreater(kills, 15)

    def test_a_process_that_still_runs_is_packed_as_it_stands_and_again_later(self):
        variables = {**os.environ, **self.scheduler(), "LD_PRELOAD": str(LIBRARY)}
        script = "echo one > data; echo; read line; echo two >> data"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["bash", "-c", script], cwd=self.dir, env=variables, **pipes) as job:
            job.stdout.readline()
            self.assertIn("still run", self.collect().stderr)
            self.assertEqual(self.written("out", "data"), 4)
        self.collect()
        self.assertEqual((self.written("out", "data"), self.rows("out")[0]["processes"]), (8, "1"))

    def test_a_process_that_was_collected_early_is_not_said_to_have_crashed(self):
        self.job(f"seq 3 > data; env -u LD_PRELOAD {IOGAUGE} collect -o out; :")
        self.assertIn("\nstill running when it was collected", self.run_here(IOGAUGE, "report", "out").stdout)
        self.assertEqual(self.rows("out")[0]["elapsed_seconds"], "")

    def test_the_first_of_several_steps_does_not_give_the_job_its_status(self):
        self.job("echo first")
        self.job("echo second")
        self.collect()
        self.assertIn("\nexit status unknown", self.run_here(IOGAUGE, "report", "out").stdout)

    def test_a_failure_to_write_loses_nothing(self):
        self.job()
        self.assertIn("File too large", self.collect("prlimit", "--fsize=3000", status=1).stderr)
        self.collect()
        self.assertEqual(self.written("out", "data"), 3000)

    def test_another_jobs_directory_is_refused(self):
        self.job()
        self.job(job="18")
        self.collect()
        self.assertIn("not of job 18", self.collect(job="18", status=1).stderr)
        self.assertEqual(self.written("out", "data"), 3000)

    def test_a_link_in_place_of_the_jobs_directory_is_not_followed(self):
        (self.dir / "elsewhere").mkdir(0o700)
        self.job_directory.symlink_to(self.dir / "elsewhere")
        self.job()
        self.assertEqual((os.listdir(self.dir / "elsewhere"), (self.dir / "data").stat().st_size), ([], 3000))
        self.assertIn("no private directory", self.collect(status=1).stderr)

    def test_a_directory_that_others_can_write_is_not_used(self):
        self.job_directory.mkdir()
        self.job_directory.chmod(0o777)
        self.job()
        self.assertEqual(os.listdir(self.job_directory), [])

    def test_a_link_in_place_of_the_pack_is_not_followed(self):
        self.job()
        (self.dir / "out").mkdir()
        (self.dir / "precious").touch()
        (self.dir / "out" / PACK).symlink_to(self.dir / "precious")
        self.collect(status=1)
        self.assertEqual((self.dir / "precious").read_bytes(), b"")


class Packing(Site):
    def measure(self, script, *options, status=0, **variables):
        command = [IOGAUGE, "run", "-q", "-o", "out", *options, "--", "sh", "-c", script]
        return self.run_here(*command, variables=variables, status=status)

    def test_run_leaves_one_file(self):
        for options in ([], ["--stage", "always"], ["--level", "log"]):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            self.measure(THREE_WRITERS, *options)
            self.assertEqual((os.listdir(self.dir / "out"), self.written("out", "data")), ([PACK], 3000))

    def test_a_recording_is_private_whatever_the_umask(self):
        for number, options in enumerate(([], ["--no-pack"], ["--stage", "always"], ["--trap"])):
            self.run_here(IOGAUGE, "run", "-q", "-o", str(number), *options, "--", "sh", "-c", THREE_WRITERS, umask=0)
            out = self.dir / str(number)
            modes = {stat.S_IMODE(file.stat().st_mode) for file in out.iterdir()}
            self.assertEqual((stat.S_IMODE(out.stat().st_mode), modes), (0o700, {0o600}), options)

    def test_ranks_share_their_nodes_file_and_keep_a_second_job_out(self):
        for stage in ("never", "always"):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            command = [IOGAUGE, "run", "-q", "-o", "out", "--stage", stage, "--", "sh", "-c", THREE_WRITERS]
            places = [{**os.environ, "PMI_RANK": str(rank), "PMI_SIZE": "6"} for rank in range(6)]
            ranks = [subprocess.Popen(command, cwd=self.dir, env=place) for place in places]
            self.assertEqual([rank.wait() for rank in ranks], [0] * 6)
            again = self.measure(THREE_WRITERS, status=1, PMI_RANK="2", PMI_SIZE="6")
            self.assertIn("already holds a recording", again.stderr)
            self.assertEqual(sorted(os.listdir(self.dir / "out")), ["job-6-ranks-", PACK])
            self.assertEqual(self.written("out", "data"), 18000)

    def test_run_under_a_sites_preload_measures_what_the_site_excludes(self):
        site = {**self.scheduler(), "LD_PRELOAD": str(LIBRARY), "IOGAUGE_EXCLUDE": "head"}
        for options in ([], ["--trap"]):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            self.measure(THREE_WRITERS, *options, **site)
            self.assertEqual((self.written("out", "data"), self.rows("out")[0]["bytes_written"]), (3000, "3000"))

    def test_a_cut_pack_gives_what_it_holds_and_an_error(self):
        self.measure(THREE_WRITERS)
        pack = self.dir / "out" / PACK
        os.truncate(pack, pack.stat().st_size - 100)
        report = self.run_here(IOGAUGE, "report", "out", "--view", "files", "--format", "csv", status=1)
        self.assertRegex(report.stderr, f"{PACK}.*truncated")
        self.assertIn("/data,0,3000,", report.stdout)

    def test_a_link_in_place_of_a_growing_file_is_not_followed(self):
        (self.dir / "precious").write_text("kept")
        swap = 'for file in out/*-$$-0.iog; do [ -f "$file" ] && ln -sf "$PWD/precious" "$file" || exit; done'
        self.measure(swap + "; n=0; while [ $n -lt 999 ]; do : > file$n; n=$((n + 1)); done")
        self.assertEqual((self.dir / "precious").read_text(), "kept")


class AsRoot(Site):
    @classmethod
    def setUpClass(cls):
        if os.geteuid() != 0:
            pytest.skip("only root can act as two users")

    def setUp(self):
        super().setUp()
        self.user = pwd.getpwnam("nobody")
        for directory in (self.dir, self.local):
            directory.chmod(0o1777)
        self.library = shutil.copy(LIBRARY, self.dir)
        self.as_user = {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []}


class OtherUsers(AsRoot):
    def test_root_collects_as_the_jobs_user(self):
        variables = {**self.scheduler(), "LD_PRELOAD": self.library}
        self.run_here("sh", "-c", THREE_WRITERS, variables=variables, **self.as_user)
        epilog = {**self.scheduler(), "SLURM_JOB_UID": str(self.user.pw_uid)}
        (self.dir / "roots").mkdir(0o755)
        refused = self.run_here(IOGAUGE, "collect", "-o", "roots", variables=epilog, status=1)
        self.assertIn("Permission denied", refused.stderr)
        self.run_here(IOGAUGE, "collect", "-o", "out", variables=epilog)
        self.assertEqual((self.dir / "out" / PACK).stat().st_uid, self.user.pw_uid)
        self.assertEqual((self.written("out", "data"), os.listdir(self.local)), (3000, []))

    def test_a_directory_of_another_user_is_not_used(self):
        self.job_directory.mkdir(0o700)
        os.chown(self.job_directory, self.user.pw_uid, -1)
        self.job()
        self.assertEqual(os.listdir(self.job_directory), [])


class Privileged(AsRoot):
    def test_a_privileged_program_ignores_the_variables(self):
        (self.dir / "secure.c").write_text(
            "#include <stdio.h>\n#include <sys/auxv.h>\n"
            'int main(void) { printf("%lu", getauxval(AT_SECURE)); return fflush(stdout); }\n'
        )
        self.run_here("cc", "secure.c", "-o", "secure", "-Wl,--no-as-needed", self.library, f"-Wl,-rpath,{self.dir}")
        os.chown(self.dir / "secure", -1, self.user.pw_gid)
        for mode, privileged in ((0o755, "0"), (0o2755, "1")):
            (self.dir / "secure").chmod(mode)
            output = self.dir / f"out{privileged}"
            said = self.run_here("./secure", variables={"IOGAUGE_OUTPUT": str(output)}).stdout
            if (privileged, said) == ("1", "0"):
                pytest.skip("the set-group-id bit is ignored here")
            self.assertEqual((said, output.exists()), (privileged, privileged == "0"))

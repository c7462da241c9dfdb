"""`iogauge jobs add` and `iogauge jobs report`."""

import contextlib
import json
import os
import pwd
import shutil
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from harness import DATA, IOGAUGE, SOURCE, darshan_samples, run
from local_jobs import OTHER_USER, THIRD_USER, LocalJobs
from recorded import Recorded, parse_csv, recording_in

pytestmark = pytest.mark.needs("database of jobs (SQLiteCpp)")

ME = pwd.getpwuid(os.geteuid()).pw_name
START = 1_700_000_000  # 2023-11-14 22:13:20 UTC


def record(name, size, program="head", job=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with open("secret-name", "w") as output:
        command = [*recording_in(name), program, "-c", str(size), "/dev/zero"]
        subprocess.run(command, stdout=output, check=True, env=os.environ | ({"SLURM_JOB_ID": job} if job else {}))


def add(*words, status=0, database="jobs.db"):
    return run(IOGAUGE, "jobs", "add", "-d", database, *words, status=status)


def report(*options, **more):
    return run(IOGAUGE, "jobs", "report", "-d", "jobs.db", *options, **more)


def rows(view, *options, **more):
    return parse_csv(report("--view", view, "--format=csv", *options, **more).stdout)


def column(name, view, *options, **more):
    return [row[name] for row in rows(view, *options, **more)]


def sql(statement, *values):
    with contextlib.closing(sqlite3.connect("jobs.db")) as database, database:
        return database.execute(statement, values).fetchall()


@pytest.fixture
def archive():
    shutil.copy("/usr/bin/head", "copier")
    record("archive/monday/1", 1000, job="1")
    record("archive/monday/2", 20, job="2")
    record("archive/tuesday/3", 300, program="./copier", job="3")


def test_the_sums_by_job_user_program_and_file_system_outlive_the_recordings(archive):
    assert add("archive").stdout == "3 jobs added, 0 updated, 0 already there, 0 errors\n"
    shutil.rmtree("archive")
    jobs = {row["id"]: (row["program"], row["bytes_written"], row["status"]) for row in rows("jobs")}
    assert jobs == {
        "1": ("head", "1000", "exit status 0"),
        "2": ("head", "20", "exit status 0"),
        "3": ("copier", "300", "exit status 0"),
    }
    (user,) = rows("users")
    user.check(user=ME, jobs=3, bytes_written=1320, writes=3)
    assert {row["program"]: row["bytes_written"] for row in rows("programs")} == {"head": "1020", "copier": "300"}
    mount = run("stat", "--format=%m", ".").stdout.strip()
    (system,) = rows("filesystems", "--filesystem", f"{mount}/")
    system.check(mount=mount, jobs=3, bytes_written=1320)
    assert "/dev" not in column("mount", "filesystems")
    assert column("id", "jobs", "--sort=written", "--reverse") == ["2", "3", "1"]
    assert column("id", "jobs", "--sort=bytes", "--reverse") == ["2", "3", "1"]
    assert column("id", "jobs", "--since=30min") == column("id", "jobs", "--since=2H") == ["1", "3", "2"]
    assert column("id", "jobs", "--since=1week", "--until=0d") == ["1", "3", "2"]
    assert column("id", "jobs", "--until=0.5days") == []
    assert column("id", "jobs", "--program=copier") == ["3"]
    assert json.loads(report("--format=json").stdout)["users"][0]["bytes_written"] == 1320
    assert "3 jobs of 1 user read" in report().stdout


def test_adding_again_or_a_copy_counts_no_job_twice(archive):
    add("archive")
    assert "0 jobs added, 0 updated, 3 already there" in add("archive").stdout
    shutil.copytree("archive", "copy")
    assert "0 jobs added, 3 updated" in add("copy").stdout
    rows("users")[0].check(jobs=3, bytes_written=1320)


def test_a_recording_that_has_grown_replaces_its_summary_and_a_new_one_in_its_place_does_not():
    node = LocalJobs()
    for attempt in (1, 2):
        node.run("head -c 100 /dev/zero > data; :", SLURM_JOB_ID="17")
        run(IOGAUGE, "collect", "--archive=archive", "--job=17", variables=node.variables)
        add("archive")
        assert column("bytes_written", "jobs") == [str(100 * attempt)]
    for _ in range(2):
        shutil.rmtree("results", ignore_errors=True)
        record("results", 5)
        add("results")
    assert len(rows("jobs")) == 3


def test_an_earlier_state_of_a_job_does_not_replace_a_later_one():
    script = "printf 1 > data; echo; read line; printf 23 >> data"
    with subprocess.Popen([*recording_in("results"), "sh", "-c", script], stdin=-1, stdout=-1) as job:
        job.stdout.readline()
        add("results", database="early.db")
    add("results")
    add("early.db")
    rows("jobs")[0].check(bytes_written=3, bytes_are="exact", status="exit status 0, by _exit")


def test_past_the_process_limit_pipes_do_not_pass_for_files():
    node = LocalJobs()
    script = "for n in $(seq 300); do head -c 1000 /dev/zero | cat > /dev/null; done"
    node.run(script, SLURM_JOB_ID="17", IOGAUGE_MAX_PROCESSES="5")
    run(IOGAUGE, "collect", "-o", "results", "--job=17", variables=node.variables)
    add("results")
    rows("jobs")[0].check(bytes_written=0, bytes_are="lower_bounds")


def test_no_argument_or_file_name_is_kept_unless_asked(archive):
    add("archive")
    assert stat.S_IMODE(os.stat("jobs.db").st_mode) == 0o600
    assert [word for word in (b"/dev/zero", b"secret-name", b"monday") if word in Path("jobs.db").read_bytes()] == []
    add("--details", "archive")
    assert sql("SELECT command, path FROM jobs WHERE id = '2'") == [
        ("head -c 20 /dev/zero", f"{Path.cwd()}/archive/monday/2")
    ]
    add("jobs.db", database="merged.db")
    assert b"/dev/zero" not in Path("merged.db").read_bytes()


def test_bad_inputs_are_named_and_stop_nothing(archive):
    Path("archive/bad.darshan").write_text("no log")
    Path("archive/broken").mkdir()
    Path("archive/broken/node@x.iog").write_bytes(b"IOGAUGE\n" + b"\xff" * 1000)
    os.mkfifo("archive/pipe.darshan")
    os.symlink(".", "archive/loop")
    Path("cut.db").write_bytes(b"SQLite format 3\0" + bytes(100))
    done = add("archive", "missing", "cut.db", status=1)
    assert done.stdout == "3 jobs added, 0 updated, 0 already there, 4 errors\n"
    assert [name for name in ("bad.darshan", "broken", "missing", "cut.db") if name not in done.stderr] == []
    assert sql("PRAGMA integrity_check") == [("ok",)]


def test_a_reader_that_crashes_or_hangs_loses_only_its_input(archive):
    pack = next(Path("archive/monday/2").iterdir()).resolve()
    for harm, message in (("signal=SEGV", "Segmentation fault"), ("delay_enter=3s", "time limit")):
        Path("jobs.db").unlink(missing_ok=True)
        harming = ["strace", "-f", "-o", "/dev/null", "-P", pack, "-e", f"inject=pread64:{harm}:when=1"]
        done = run(*harming, IOGAUGE, "jobs", "add", "-d", "jobs.db", "--timeout=2", "archive", status=1)
        assert "monday/2: " in done.stderr
        assert message in done.stderr
        assert sorted(column("id", "jobs")) == ["1", "3"]


def test_it_can_be_killed_at_every_step_and_run_again(archive):
    kills = 0
    for call, step in (("pwrite64", 5), ("fdatasync", 1), ("unlink", 1)):
        for number in range(1, 200, step):
            for file in Path().glob("jobs.db*"):
                file.unlink()
            killer = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}"]
            if run(*killer, IOGAUGE, "jobs", "add", "-d", "jobs.db", "archive", status=None).returncode == 0:
                break
            kills += 1
            add("archive")
            rows("users")[0].check(jobs=3, bytes_written=1320)
    assert kills > 10


def test_databases_merge_and_remember_their_inputs(archive):
    add("archive/monday", database="first.db")
    add("archive/tuesday", "archive/monday/2", database="second.db")
    add("first.db", "second.db")
    rows("users")[0].check(jobs=3, bytes_written=1320)
    assert "0 jobs added, 0 updated, 3 already there" in add("archive").stdout


def test_a_damaged_database_is_named_and_not_merged(archive):
    add("archive")
    sql("UPDATE file_systems SET reads = 'many'")
    done = add("jobs.db", database="merged.db", status=1)
    assert "jobs.db': one of its rows is damaged" in done.stderr
    assert done.stdout.startswith("0 jobs added")


def test_another_file_or_a_newer_schema_is_left_alone(archive):
    sql("CREATE TABLE theirs (anything)")
    assert "no database that `iogauge jobs add` has made" in add("archive", status=1).stderr
    Path("jobs.db").write_text("some text that is no database\n" * 10)
    assert "'jobs.db': file is not a database" in add("archive", status=1).stderr
    os.unlink("jobs.db")
    assert "cannot open 'jobs.db'" in report(status=1).stderr
    add("archive")
    sql("PRAGMA user_version = 2")
    assert "version 2 of the schema" in report(status=1).stderr


def test_the_manual_describes_each_column_of_the_schema(archive):
    add("archive")
    page = (SOURCE / "docs/reference/jobs-schema.md").read_text()
    columns = sql("SELECT m.name, p.name FROM sqlite_master m, pragma_table_info(m.name) p WHERE m.type = 'table'")
    assert len(columns) > 40
    assert [pair for pair in columns if any(f"`{name}`" not in page for name in pair)] == []


def invent(job, user, mount, intervals, core_hours=0):
    """Each interval is its start and end after START, and its bytes."""
    start, end, size = START + intervals[0][0], START + intervals[-1][1], sum(each[2] for each in intervals)
    facts = "job, identity, source, id, user, program, origin, start_time, end_time, processes, ranks, has_all_metadata"
    sql(
        f"INSERT INTO jobs ({facts}) VALUES (?, ?, 0, ?, ?, 'app', 'iogauge', ?, ?, 1, 1, 1)",
        job,
        job,
        job,
        user,
        start,
        end,
    )
    sql("INSERT INTO file_systems VALUES (?, ?, 'lustre', 1, 0, ?, 0, 1, 5)", job, mount, size)
    for first, last, part in intervals:
        sql("INSERT INTO activity VALUES (?, ?, ?, ?, 0, ?, 0, 0, 0)", job, mount, START + first, START + last, part)
    if core_hours:
        sql("INSERT INTO findings VALUES (?, 'small_writes', 1, ?, NULL)", job, core_hours)


@pytest.fixture
def invented():
    os.mkdir("empty")
    add("empty")
    invent(1, "ada", "/scratch", [(0, 100, 1000), (900, 1000, 50)], core_hours=2)
    invent(2, "ben", "/scratch", [(300, 400, 7)], core_hours=0.5)
    invent(3, "ben", "/home", [(300, 400, 9000)])


def test_who_was_busy_on_a_file_system_between_two_times(invented):
    def busy(since, until, **more):
        found = rows("users", "--filesystem=/scratch", f"--since={since}", f"--until={until}", **more)
        return {row["user"]: int(row["bytes_written"]) for row in found}

    assert busy(START, START + 1000) == {"ada": 1050, "ben": 7}
    assert busy(START + 200, START + 800) == {"ben": 7}
    assert busy(START + 75, START + 950) == {"ada": 250 + 25, "ben": 7}
    assert (
        "~275 B"
        in report("--view=users", "--filesystem=/scratch", f"--since={START + 75}", f"--until={START + 950}").stdout
    )
    assert busy("2023-11-14 23:16", "2023-11-14T22:25:00Z", variables={"TZ": "CET-1"}) == {"ben": 7}
    assert busy(column("start", "jobs", "--user=ben")[0], START + 800, variables={"TZ": "CET-1"}) == {"ben": 7}
    assert rows("jobs", "--since=2h") == []
    assert "the database has small_writes" in report("--finding=small-writes").stdout
    assert "the database has /scratch, /home" in report("--filesystem=/scrach").stdout
    for bad in ("12:00", "2023", "yesterday", "2023-13-01", "2023-02-30"):
        assert f"--since '{bad}': give a time" in report("--since", bad, status=1).stderr


def test_findings_are_ranked_by_core_hours_and_lead_to_their_jobs(invented):
    sql("INSERT INTO findings VALUES (3, 'many_opens', 1, 1, NULL), (3, 'many_opens', 1, 2, NULL)")
    found = [(row["kind"], row["jobs"], float(row["core_hours"])) for row in rows("findings")]
    assert found == [("many_opens", "1", 3), ("small_writes", "2", 2.5)]
    assert column("id", "jobs", "--finding=small_writes", "--sort=core_hours") == ["1", "2"]


def test_a_jobs_findings_are_those_of_its_own_report():
    script = "import os\nfd = os.open('out', os.O_WRONLY | os.O_CREAT)\nfor _ in range(600_000): os.write(fd, b'x')"
    run(*recording_in("slow"), sys.executable, "-c", script)
    add("slow")
    (own,) = Recorded("slow").rows("--view=findings")
    (found,) = rows("findings")
    assert found["kind"] == own["kind"]
    assert f" 0.00  {own['kind']}\n" in report("--view=findings").stdout
    assert float(found["core_hours"]) == pytest.approx(float(own["seconds"]) / 3600, abs=1e-6)


def test_a_job_with_a_gap_makes_its_sums_lower_bounds(invented):
    sql("UPDATE jobs SET gap = 'a reason' WHERE job = 2")
    text = report("--view=users").stdout
    assert [">=" in line for line in text.splitlines() if line.endswith(("ben", "ada"))] == [True, False]
    assert "in 1 job, part of the I/O may not have been seen" in text


def test_names_stay_text():
    name = "=x'); DROP TABLE jobs; --\x1b[2J"
    shutil.copy("/usr/bin/head", name)
    record("odd", 10, program=f"./{name}", job=name)
    add("odd")
    assert sql("SELECT id, program FROM jobs") == [(name, name)]
    assert len(rows("jobs", "--program", name)) == 1
    assert not column("program", "programs")[0].startswith("=")
    assert "\x1b" not in report().stdout


def test_root_reads_each_input_as_its_owner_and_follows_no_planted_link():
    node = LocalJobs()
    record("roots", 10)
    (pack,) = Path("roots").iterdir()
    node.run(
        f"ln -s roots planted; mkdir theirs; echo x > theirs/own.iog; ln -s ../{pack} theirs",
        user=OTHER_USER,
    )
    done = add("planted", "theirs", status=1)
    assert f"a link that user {OTHER_USER} has made" in done.stderr
    assert "iog': it is a link" in done.stderr
    assert rows("jobs") == []
    os.mkdir("archive")
    node.run("head -c 10 /dev/zero > data; :", user=THIRD_USER, SLURM_JOB_ID="17", SLURM_JOB_USER="root")
    run(IOGAUGE, "collect", "--all", "--archive=archive", variables=node.variables)
    add("archive/17")
    assert column("user", "jobs") == [pwd.getpwuid(THIRD_USER).pw_name]


def check_intervals_add_up():
    sums = "SELECT job, mount, sum(bytes_read), sum(bytes_written), sum(reads + writes + metadata_calls) AS calls "
    sums += "FROM {} GROUP BY 1, 2 HAVING calls"
    assert sql(sums.format("activity")) == sql(sums.format("file_systems"))


def test_recordings_of_earlier_versions_and_exported_logs_are_added(archive):
    run(IOGAUGE, "export", "archive/monday/1", "-o", "archive/log.darshan")
    assert "0 errors" in add("archive", DATA / "recordings").stdout
    assert sql("SELECT sum(bytes_written) FROM file_systems JOIN jobs USING (job) WHERE origin = 'darshan'") == [
        (1000,)
    ]
    assert len(rows("jobs")) >= 6
    check_intervals_add_up()


def test_real_darshan_logs_have_the_bytes_of_their_own_reports():
    logs = sorted(darshan_samples().rglob("*.darshan"))[::4]
    add("--details", *logs, status=None)
    added = sql("SELECT path, total(bytes_written) FROM jobs LEFT JOIN file_systems USING (job) GROUP BY job")
    assert len(added) > len(logs) * 0.8
    for path, size in added:
        systems = parse_csv(run(IOGAUGE, "report", path, "--view=filesystems", "--format=csv", status=None).stdout)
        assert size == sum(
            int(row["bytes_written"] or 0)
            for row in systems
            if not row["mount"].startswith(("/dev", "/proc", "/sys")) or row["mount"] == "/dev/shm"
        ), path
    check_intervals_add_up()

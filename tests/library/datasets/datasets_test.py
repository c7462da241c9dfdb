"""The calls of HDF5, NetCDF and PnetCDF, by dataset, against arithmetic."""

import gzip
import json
import shlex
from pathlib import Path

import pytest
from harness import BUILD, IOGAUGE, darshan_samples, from_conda_forge, mpirun, run
from judged import Judged

HERE = Path(__file__).parent
PYTHON = "/usr/bin/python3"
COUNTS = ("reads", "bytes_read", "writes", "bytes_written", "chunk", "filters")
OF_C_PROGRAM = {
    "/plain": (0, 0, 1, 100 * 200 * 8, None, None),
    "/ocean/salt": (7, 7 * 3 * 5 * 2, 1, 100 * 200 * 8, "10x200", "shuffle+deflate"),
}
H5PY = """
import h5py, multiprocessing, numpy, threading
def read(_):
    with h5py.File("a.h5") as file:
        for row in range(10):
            file["grid"][row, :50]
with h5py.File("a.h5", "w") as file:
    file.create_dataset("grid", data=numpy.ones((10, 20000), "f4"))
    file.create_dataset("packed", (4, 100), "i2", chunks=(1, 100), compression="lzf")[1:3] = numpy.ones((2, 100), "i2")
    file["packed"].id.write_direct_chunk((3, 0), b"x" * 33)
    file["packed"].id.read_direct_chunk((3, 0))
thread = threading.Thread(target=read, args=(0,))
thread.start()
thread.join()
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(read, range(2))
"""
NETCDF = """
import netCDF4, numpy, xarray
for name, form in ("new.nc", "NETCDF4"), ("old.nc", "NETCDF3_64BIT_OFFSET"):
    with netCDF4.Dataset(name, "w", format=form) as file:
        file.createDimension("time", None)
        file.createDimension("x", 60)
        options = {"chunksizes": (2, 30), "zlib": True, "shuffle": False} if name == "new.nc" else {}
        file.createVariable("tas", "f4", ("time", "x"), **options)[:8] = numpy.ones((8, 60))
        if name == "new.nc":
            file.createGroup("sea").createVariable("ice", "i8", ("x",))[30:] = numpy.ones(30)
    xarray.open_dataset(name)["tas"][:, 7].values
"""


def flags_of(package):
    return shlex.split(run("pkg-config", "--cflags", "--libs", package).stdout)


class Datasets(Judged):
    def table(self):
        report = self.run_here(IOGAUGE, "report", self.recording, "--view=datasets", "--format=json")
        return json.loads(report.stdout)["datasets"]

    def counts(self, name):
        rows = (row for row in self.table() if row["path"] == str(self.dir / name) and row["dataset"] != "(whole file)")
        return {row["dataset"]: tuple(row[column] for column in COUNTS) for row in rows}


class Counting(Datasets):
    def test_hdf5_from_c_however_it_is_bound(self):
        for binding in (["-Wl,-z,lazy"], ["-Wl,-z,now", "-fno-plt"], ["-no-pie", "-fno-pie"]):
            with self.subTest(binding):
                self.run_here("cc", HERE / "hdf5_calls.c", *binding, *flags_of("hdf5-serial"))
                self.kinds("./a.out", "c.h5", options=["-q"])
                self.assertEqual((self.counts("c.h5"), self.output.stderr), (OF_C_PROGRAM, ""))
        (plain,) = (row for row in self.table() if row["dataset"] == "/plain")
        self.assertEqual(plain["file_bytes_written"], 100 * 200 * 8)
        self.assertLess(0, plain["library_seconds"])
        self.assertLess(plain["library_seconds"], plain["seconds"])

    @pytest.mark.needs("openmpi")
    def test_two_copies_of_hdf5_in_one_process(self):
        self.run_here("cc", HERE / "plugins.c", "-o", "plugins")
        for copy in ("serial", "openmpi"):
            self.run_here(
                "mpicc.openmpi", "-shared", "-fPIC", HERE / "hdf5_calls.c", "-o", copy, *flags_of(f"hdf5-{copy}")
            )
        for scope in ("local", "global"):
            for copies in (("serial", "openmpi"), ("openmpi", "serial")):
                with self.subTest(scope, copies):
                    words = [self.dir / word for copy in copies for word in (copy, f"{copy}.h5")]
                    self.kinds("./plugins", scope, *words)
                    self.assertEqual(self.output.stdout, "0\n")  # A program without HDF5 finds none.
                    self.assertEqual([self.counts(f"{copy}.h5") for copy in copies], 2 * [OF_C_PROGRAM])

    def test_papi_events_in_a_program_that_only_links_libpapi(self):
        program = BUILD / "tests/library/datasets/with_papi"
        expected = {
            "HDF5_BYTES_WRITTEN": 2 * 100 * 200 * 8,
            "HDF5_BYTES_READ:dataset=/ocean/*": 7 * 3 * 5 * 2,
            "HDF5_WRITES:dataset=/plain:path=*.h5": 1,
            "HDF5_READS:dataset=/plain": 0,
            "HDF5_WRITES:path=*.nc": 0,
            "NETCDF_WRITES": 0,
        }
        printed = self.run_here(program, *(f"iogauge:::{name}" for name in expected)).stdout
        self.assertEqual(list(map(int, printed.split())), list(expected.values()))
        self.run_here(program, "iogauge:::READ_BYTES:dataset=*", status=3)
        self.run_here(program, "iogauge:::HDF5_READS", status=3, variables={"IOGAUGE_REBIND": "0"})

    def check_python(self, python):
        self.kinds(python, "-c", H5PY)
        self.assertEqual(
            self.counts("a.h5"),
            {
                "/grid": (30, 30 * 50 * 4, 1, 10 * 20000 * 4, None, None),
                "/packed": (1, 33, 2, 2 * 100 * 2 + 33, "1x100", "lzf"),
            },
        )
        self.kinds(python, "-c", NETCDF)
        self.assertEqual(
            self.counts("new.nc"),
            {"tas": (1, 8 * 4, 1, 8 * 60 * 4, "2x30", "deflate"), "/sea/ice": (0, 0, 1, 30 * 8, None, None)},
        )
        self.assertEqual(self.counts("old.nc"), {"tas": (1, 8 * 4, 1, 8 * 60 * 4, None, None)})
        self.assertEqual({row["library"] for row in self.table()}, {"NetCDF"})

    def test_h5py_netcdf4_and_xarray(self):
        self.check_python(PYTHON)

    @pytest.mark.full
    def test_those_of_conda_forge(self):
        self.check_python(from_conda_forge("datasets", "h5py", "netcdf4", "xarray") / "bin/python")

    def test_names_that_come_late_or_never_are_not_searched_for(self):
        script = """
import h5py, io, numpy
with h5py.File("a.h5", "w") as file:
    for number in range(300):
        file[f"d{number}"] = numpy.zeros(4)
    for number in range(300):
        file[file[f"d{number}"].ref][()]
h5py.File(io.BytesIO(), "w")["x"] = numpy.zeros(4)
for chunk in 2, 4:
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("x", data=numpy.zeros(4), chunks=(chunk,))
"""
        self.kinds(PYTHON, "-c", script)
        expected = {f"/d{number}": (0, 0, 1, 32, None, None) for number in range(300)}
        self.assertEqual(self.counts("a.h5"), expected | {"(unnamed)": (300, 300 * 32, 0, 0, None, None)})
        self.assertEqual(self.counts("b.h5"), {"/x": (0, 0, 2, 64, None, None)})
        self.assertIn(("(no file)", "/x"), [(row["path"], row["dataset"]) for row in self.table()])

    def test_what_a_flush_or_a_close_writes_counts_for_its_file(self):
        script = """
import h5py, netCDF4, numpy
noise = numpy.random.default_rng(1).bytes(100_000)
file = h5py.File("a.h5", "w")
kept = file.create_dataset("x", data=numpy.frombuffer(noise, "u1"), compression=1)
file.flush()
files = [netCDF4.Dataset(name, "w") for name in ("a.nc", "b.nc")]
for each in files:
    each.createDimension("x", len(noise))
    each.createVariable("x", "u1", ("x",), zlib=True)[:] = numpy.frombuffer(noise, "u1")
for each in files:
    each.close()
"""
        self.kinds(PYTHON, "-c", script)
        for name in ("a.h5", "a.nc", "b.nc"):
            rows = [row for row in self.table() if row["path"] == str(self.dir / name)]
            self.assertGreater(sum(row["file_bytes_written"] for row in rows), 100_000, name)

    def test_netcdf_from_fortran(self):
        self.run_here("gfortran", "-I/usr/include", HERE / "netcdf_calls.f90", "-lnetcdff")
        self.kinds("./a.out")
        self.assertEqual(self.counts("fortran.nc"), {"field": (1, 30 * 8, 1, 30 * 20 * 4, "5x30", "deflate")})

    @pytest.mark.needs("openmpi")
    def test_pnetcdf(self):
        self.run_here("mpicc.openmpi", HERE / "pnetcdf_calls.c", "-lpnetcdf")
        self.kinds(*mpirun(2), "--mca", "io", "romio321", "./a.out")
        read = 2 * 1000 * 4 + 2 * 10 * 4
        self.assertEqual(self.counts("parallel.nc"), {"field": (4, 2 * read, 4, 4 * 1000 * 8, None, None)})
        written = {row["dataset"]: row["file_bytes_written"] for row in self.table()}
        self.assertEqual(written, {"field": 2 * 1000 * 8, "(whole file)": 2 * 1000 * 8})

    def test_the_calls_are_in_traces_and_can_be_switched_off(self):
        self.run_here("cc", HERE / "hdf5_calls.c", *flags_of("hdf5-serial"))
        self.kinds("./a.out", "c.h5", options=["--level=log"])
        self.run_here(IOGAUGE, "export", self.recording, "--to=perfetto", "-o", "trace.json")
        events = json.loads((self.dir / "trace.json").read_text())["traceEvents"]
        self.assertEqual(sum(event.get("name") == "H5Dread" and event["ph"] in "BX" for event in events), 8)
        self.kinds("./a.out", "c.h5", variables={"IOGAUGE_REBIND": "0"})
        self.assertEqual(self.table(), [])

    @pytest.mark.full
    def test_h5pys_own_tests_give_the_same_results(self):
        command = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-rA", "--tb=no", "--pyargs", "h5py"]

        def results(*before):
            lines = self.run_here(*before, *command, status=None).stdout.splitlines()
            return sorted(line.split(" - ")[0] for line in lines if line.startswith(("PASSED", "FAILED", "ERROR")))

        bare = results()
        self.assertGreater(len(bare), 500)
        self.assertEqual(results(IOGAUGE, "run", "-q", "-o", "run", "--level=all", "--"), bare)


class Findings(Datasets):
    def first_finding(self, shape, options, access):
        make = f"h5py.File('a.h5', 'w').create_dataset('tas', data=numpy.random.rand{shape}.round(2), {options})"
        self.run_here(PYTHON, "-c", f"import h5py, numpy; {make}")
        kinds = self.kinds(PYTHON, "-c", f"import h5py; tas = h5py.File('a.h5')['tas']; {access}")
        if kinds:
            self.assertEqual((self.findings[0]["dataset"], self.findings[0]["path"]), ("/tas", str(self.dir / "a.h5")))
        return kinds

    def test_a_series_across_chunks_and_its_twin(self):
        shape, access = (200, 100, 200), "[tas[:, 5, x] for x in range(3)]"
        self.assertEqual(self.first_finding(shape, "chunks=(1, 100, 200), compression=1", access), ["chunk_mismatch"])
        self.assertIn("3 reads of /tas (chunks 1x100x200, deflate) asked for 4800 B", self.findings[0]["evidence"])
        self.assertEqual(self.first_finding(shape, "chunks=(200, 4, 4), compression=1", access), [])

    def test_rows_of_a_chunk_that_is_larger_than_the_cache(self):
        kinds = self.first_finding((40, 5000), "chunks=(40, 5000), compression=1", "list(tas)")
        self.assertEqual(kinds, ["small_chunk_cache"])
        self.assertIn("A chunk has 1.5 MiB, and the cache 1.0 MiB", self.findings[0]["advice"])

    def test_long_strings_are_no_fault_of_the_chunks(self):
        make = "h5py.File('a.h5', 'w').create_dataset('s', data=['x' * 2000] * 40000, chunks=(4000,))"
        self.run_here(PYTHON, "-c", f"import h5py; {make}")
        self.assertNotIn("chunk_mismatch", self.kinds(PYTHON, "-c", "import h5py; h5py.File('a.h5')['s'][:]"))

    def test_tiny_chunks(self):
        self.assertEqual(self.first_finding((500, 800), "chunks=(1, 8)", "tas[:]"), ["small_chunks"])

    def test_a_call_for_each_value(self):
        kinds = self.first_finding((300, 300), "", "[tas[y, x] for y in range(300) for x in range(300)]")
        self.assertEqual(kinds, ["small_dataset_calls"])

    def test_compression(self):
        kinds = self.first_finding((20, 100000), "chunks=(1, 100000), compression=1", "[tas[:] for _ in range(15)]")
        self.assertEqual(kinds[0], "compression")
        self.assertRegex(self.verdict["headline"], r"Calls of HDF5 and NetCDF, with their I/O, took \d\d%")


class Imported(Datasets):
    def test_darshans_modules_have_darshan_parsers_values(self):
        for name, module, files in (("ior-hdf5", "H5D", "H5F"), ("ior-pnetcdf", "PNETCDF_VAR", "PNETCDF_FILE")):
            self.recording = darshan_samples() / f"known/{name}.darshan"
            with gzip.open(self.recording.with_suffix(".txt.gz"), "rt") as text:
                lines = [line.split("\t") for line in text if line.startswith((f"{module}\t", f"{files}\t"))]
            parsed = {line[3]: float(line[4]) for line in lines}

            def total(prefix, *endings, parsed=parsed):
                return sum(value for key, value in parsed.items() if key.startswith(prefix) and key.endswith(endings))

            rows = {row["dataset"] == "(whole file)": row for row in self.table()}
            row = rows[False]
            self.assertEqual(f"{row['path']}:{row['dataset']}", lines[-1][5])
            self.assertEqual(
                [row[column] for column in COUNTS[:4]],
                [total(module, ending) for ending in ("_READS", "_BYTES_READ", "_WRITES", "_BYTES_WRITTEN")],
            )
            times = ("_F_READ_TIME", "_F_WRITE_TIME", "_F_META_TIME", "_F_WAIT_TIME")
            self.assertAlmostEqual(row["seconds"], total(module, *times), delta=3e-6)
            self.assertAlmostEqual(rows[True]["seconds"], total(files, *times), delta=3e-6)
            self.assertIsNone(row["file_bytes_read"])

"""The Spack recipe for iogauge. docs/guides/install.md says how to use it, and how far it has been checked."""

import os

from spack.package import EnvironmentModifications, conflicts, depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.meson import MesonPackage

# Each of these variants has the name of the Meson option that it sets.
FEATURES = ("libunwind", "libdw", "zydis", "otf2", "sqlite", "slurm")


class Iogauge(MesonPackage):
    """Counts what a program's I/O and MPI calls did and cost, as a profiler and as a PAPI component."""

    # The release tarball holds PAPI's source and the finished HTML page, so the build downloads nothing.
    url = f"file://{os.getcwd()}/iogauge-0.2.0.tar.xz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    variant("papi", default=True, description="Build libpapi with the component, and its tools")
    variant("mpi", default=True, description="Count the bytes of MPI calls")
    variant("libunwind", default=True, description="Take call stacks")
    variant("libdw", default=True, description="Turn call sites into source lines")
    variant("zydis", default=False, when="target=x86_64:", description="Make trapped reads and writes fast")
    variant("otf2", default=True, description="Export OTF2 traces")
    variant("sqlite", default=True, description="Index many jobs in a database")
    variant("slurm", default=False, description="Build the plug-in for Slurm")

    requires("platform=linux")
    conflicts("%gcc@:10", msg="iogauge needs GCC 11 or later")
    conflicts("%clang@:13", msg="iogauge needs Clang 14 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("meson@1.0:", type="build")
    depends_on("python@3.10:", type="build")
    depends_on("gmake", type="build", when="+papi")

    depends_on("fmt@9:")
    depends_on("cli11@2.1:")
    depends_on("nlohmann-json@3.11:")
    depends_on("utf8cpp@3.2:")
    depends_on("libseccomp@2.5:")
    depends_on("zlib-api")
    depends_on("bzip2")
    depends_on("mpi", when="+mpi")
    depends_on("libunwind", when="+libunwind")
    depends_on("elfutils", when="+libdw")
    depends_on("zydis@4", when="+zydis")
    depends_on("otf2@3:", when="+otf2")
    depends_on("sqlite", when="+sqlite")
    depends_on("sqlitecpp", when="+sqlite")
    depends_on("slurm", when="+slurm")

    # The type is in quotes because Spack may run on Python 3.6.
    def meson_args(self) -> "list[str]":
        mpi = self.spec["mpi"].name if self.spec.satisfies("+mpi") else None
        features = {name: self.spec.satisfies(f"+{name}") for name in FEATURES}
        features.update(mpich=mpi == "mpich", openmpi=mpi == "openmpi", tests=False)
        arguments = [f"-D{name}={'enabled' if is_on else 'disabled'}" for name, is_on in features.items()]
        arguments.append(f"-Dpapi={'true' if self.spec.satisfies('+papi') else 'false'}")
        # Their derivatives have other names for pkg-config, or none.
        if mpi not in (None, "mpich", "openmpi"):
            arguments.append(f"-Dmpi_headers={self.spec['mpi'].headers.directories[0]}")
        return arguments

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.python)

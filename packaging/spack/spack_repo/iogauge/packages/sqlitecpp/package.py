"""The Spack recipe for a library that iogauge needs and Spack's own repository lacks."""

from spack.package import depends_on, license, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Sqlitecpp(CMakePackage):
    """A C++ wrapper for SQLite."""

    homepage = "https://github.com/SRombauts/SQLiteCpp"
    url = "https://github.com/SRombauts/SQLiteCpp/archive/3.3.3.tar.gz"

    license("MIT")

    version("3.3.3", sha256="33bd4372d83bc43117928ee842be64d05e7807f511b5195f85d30015cad9cac6")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("sqlite+column_metadata")

    # The type is in quotes because Spack may run on Python 3.6.
    def cmake_args(self) -> "list[str]":
        return [
            self.define("BUILD_SHARED_LIBS", True),
            self.define("SQLITECPP_INTERNAL_SQLITE", False),
            self.define("SQLITECPP_RUN_CPPLINT", False),
            self.define("SQLITECPP_RUN_CPPCHECK", False),
        ]

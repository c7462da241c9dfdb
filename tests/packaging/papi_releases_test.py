"""The component in PAPI 7.2, which is newer than the release that the build fetches for itself."""

import hashlib
import os
import re
import shutil
import tempfile
import urllib.request
from pathlib import Path

import pytest
from harness import IOGAUGE, SOURCE, run
from other_builds import run_tests

pytestmark = pytest.mark.full

RELEASE_URL = "https://icl.utk.edu/projects/papi/downloads/papi-7.2.0.tar.gz"
DEBIAN_SUITE = "forky"
# Debian's archive holds the tag of PAPI's repository, which is another file than the release.
KNOWN_HASHES = {
    "a9bff89ccf39915d729e08ae0a0c6a71ce0ebbe98411e9a2eb3c83c8db0af39c",
    "f806e77e8cd08a0d3e4c002d8a8d3fefc64840ff663c2ac46bd66398c779c6db",
}
FORTRAN_COMPILER = re.compile(r"fortran|flang|ifort|xlf|f(77|90|95)$|fort77")


def from_debian():
    """Asks the system's mirror for a newer suite. It needs no root, and changes nothing of the system's apt."""
    if not shutil.which("apt-get"):
        return None
    listed = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = [uri for uri in run(*listed).stdout.split() if uri.endswith("/debian/")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(f"deb-src {uri} {DEBIAN_SUITE} main\n" for uri in mirrors[:1]))
        places = {"Etc::sourcelist": "sources.list", "Etc::sourceparts": "none", "State::lists": "lists", "Cache": "."}
        apt = ["apt-get", *(f"-oDir::{key}={folder / place}" for key, place in places.items())]
        print(run(*apt, "update", status=None).stderr)
        print(run(*apt, "source", "--download-only", "--tar-only", "papi", cwd=folder, status=None).stderr)
        archive = folder / "papi_7.2.0.orig.tar.gz"
        return archive.read_bytes() if archive.exists() else None


def from_papis_site():
    try:
        with urllib.request.urlopen(RELEASE_URL, timeout=60) as answer:
            return answer.read()
    except OSError as error:
        print(error)
        return None


@pytest.fixture
def papi_source():
    kept = SOURCE / ".tools/papi-7.2.0.tar.gz"
    content = kept.read_bytes() if kept.exists() else from_debian() or from_papis_site()
    if not content:
        pytest.skip(f"PAPI 7.2 WAS NOT TESTED: neither Debian's {DEBIAN_SUITE} nor {RELEASE_URL} gave its source")
    assert hashlib.sha256(content).hexdigest() in KNOWN_HASHES
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        # The other test may be reading it meanwhile.
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(kept)
    os.mkdir("papi")
    run("tar", "-xf", kept, "-C", "papi", "--strip-components=1")
    return Path("papi").absolute()


def set_up(papi_source, *options, variables=None):
    quickly = ["-Dwerror=true", "-Ddebug=false", "-Doptimization=0"]
    run("meson", "setup", "build", SOURCE, f"-Dpapi_source={papi_source}", *quickly, *options, variables=variables)
    return Path("build").absolute()


def path_without_fortran():
    os.mkdir("bin")
    for program in Path("/usr/bin").iterdir():
        if not FORTRAN_COMPILER.search(program.name):
            Path("bin", program.name).symlink_to(program)
    return os.path.abspath("bin")


def test_the_components_tests_pass_with_papi_7_2(papi_source):
    build = set_up(papi_source, "-Dtests=enabled")
    everything = run("ninja", "-C", build, "-t", "targets", "all").stdout
    programs = re.findall(r"^((?:tests/library/papi|examples)/[\w.]+): (?:\w+_LINKER|CUSTOM_COMMAND)", everything, re.M)
    run("ninja", "-C", build, "tests/library_papi_tests", *programs)
    # The command does not depend on PAPI.
    shutil.copy(IOGAUGE, build / "src")

    assert "7.2.0" in run(build / "component/papi_version").stdout
    run_tests(build, "library/papi")


def test_papi_7_2_installs_whole_without_a_fortran_compiler(papi_source):
    # This stands in for the presets of the component cuda, which cannot be built without NVIDIA's toolkit.
    presets = papi_source / "src/components/example/papi_example_std_event_defs.h"
    presets.write_text("#define PAPI_MAX_example_PRESETS 3\n")
    variables = {"PATH": path_without_fortran()}
    prefix = Path("installed").absolute()
    options = ["-Dcommand=false", "-Dpapi_components=example", f"--prefix={prefix}"]
    run("ninja", "-C", set_up(papi_source, *options, variables=variables), "install", variables=variables)

    papi = run("pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/papi.pc").stdout.split()
    Path("presets.c").write_text("#include <papi.h>\nint main(void) { return PAPI_MAX_example_PRESETS; }\n")
    run("cc", "presets.c", "-o", "presets", *papi)
    run("./presets", status=3)

    # A user who does have a Fortran compiler can still use what was installed.
    run("gfortran", SOURCE / "examples/count_writes.F90", "-o", "count_writes", *papi)
    assert run("./count_writes").stdout == "iogauge:::POSIX_BYTES_WRITTEN:path=*.dat 8008\n"

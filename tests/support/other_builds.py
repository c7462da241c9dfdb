"""Running tests again, with some built files replaced by ones that were built another way."""

import shutil
import sys

from harness import BUILD, IOGAUGE, SOURCE, run

CACHE = ["ccache"] if shutil.which("ccache") else []
COUNTER_AND_SAFETY_TESTS = [f"--only=library/run/{name}_test" for name in ("descriptors", "streams", "safety")]


def mirror_build(folder, replacements):
    """Fills the folder with links to the built files. `replacements` maps a path below it to the file to put there."""
    folder.mkdir()
    run("cp", "-rs", *(BUILD / part for part in ("src", "tests", "examples", "component", "packaging")), folder)
    # The command looks for the library beside its own file, so a link to it would not do.
    for name, file in {"src/iogauge": IOGAUGE, **replacements}.items():
        (folder / name).unlink()
        shutil.copy(file, folder / name)
    return folder


def run_tests(build, *arguments, **variables):
    """The arguments go to pytest, and their paths start at tests/."""
    variables["IOGAUGE_BUILD_DIR"] = str(build)
    print(
        run(sys.executable, "-m", "pytest", "-n", "auto", *arguments, cwd=SOURCE / "tests", variables=variables).stdout
    )

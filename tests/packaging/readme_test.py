"""The program in the README."""

import re
from pathlib import Path

from harness import BUILD, SOURCE, run


def test_the_papi_example_prints_what_the_readme_shows():
    readme = (SOURCE / "README.md").read_text()
    Path("count.c").write_text(re.search(r"```c\n(.*?)```", readme, re.DOTALL)[1])
    libraries = BUILD / "component"
    headers = next(libraries.rglob("papiStdEventDefs.h")).parent
    run("cc", "-Wall", "-Werror", "count.c", f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lpapi")
    numbers = run("seq", "500000").stdout
    assert run("./a.out", input=numbers).stdout == f"{len(numbers)} bytes were read\n"
    assert f"\n{len(numbers)} bytes were read\n" in readme

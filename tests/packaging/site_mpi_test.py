"""The recipe of docs/guides/install.md for a back end for a site's own MPI."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import LIBRARY, SOURCE, run
from mpi_jobs import functions_in, measure_job, workload

pytestmark = pytest.mark.full


def follow_recipe(headers, status=0):
    """pkg-config finds nothing, as for an MPI that it does not know."""
    section = (SOURCE / "docs/guides/install.md").read_text().partition("## A site's own MPI")[2]
    recipe = re.search(r"```sh\n(.*?)```", section, re.S)[1]
    for word, path in {"build-mpi": "build", "MPI_INCLUDE": headers, "PREFIX": "prefix"}.items():
        recipe = recipe.replace(word, os.path.abspath(path))
    return run("sh", "-ec", recipe, cwd=SOURCE, variables={"PKG_CONFIG_LIBDIR": os.getcwd()}, status=status)


def test_an_installation_without_a_back_end_gains_one(mpi):
    os.makedirs("prefix/lib")
    library = shutil.copy(LIBRARY, os.path.abspath("prefix/lib"))
    job = ["env", f"LD_PRELOAD={library}", workload("c", mpi)]
    functions_in(measure_job(mpi, *job))["MPI_Send"].check(calls=1, bytes_sent="")

    package = {"mpich": "mpich", "openmpi": "ompi-c"}[mpi]
    follow_recipe(run("pkg-config", "--variable=includedir", package).stdout.strip())

    functions_in(measure_job(mpi, *job))["MPI_Send"].check(calls=1, bytes_sent=40)
    assert {file.name for file in Path("prefix").rglob("*.*")} == {"libiogauge.so", "mpi_abi.so", f"{mpi}.so"}


def test_a_folder_without_the_header_is_refused():
    assert "must name the folder that holds mpi.h" in follow_recipe(".", status=1).stdout


def test_an_mpi_of_another_family_is_refused():
    Path("mpi.h").write_text("#define MPI_VERSION 3\n")
    assert "derives from neither MPICH nor Open MPI" in follow_recipe(".", status=1).stdout

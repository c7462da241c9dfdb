"""The Spack recipes, run against a stand-in for Spack, which neither Debian nor conda-forge has."""

import json
import os
import re
import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from harness import IOGAUGE, SOURCE, run

RECIPES = SOURCE / "packaging/spack/spack_repo/iogauge/packages"
MESON_OPTIONS = set(re.findall(r"^option\('(\w+)'", (SOURCE / "meson_options.txt").read_text(), re.M))


class Spec:
    def __init__(self, variants, mpi, headers):
        self.variants = variants
        self.mpi = SimpleNamespace(name=mpi, headers=SimpleNamespace(directories=[headers]))

    def satisfies(self, condition):
        return self.variants[condition.removeprefix("+")]

    def __getitem__(self, name):
        assert name == "mpi" and self.variants["mpi"]
        return self.mpi


class Recipe:
    def __init__(self, name, monkeypatch):
        self.directives = MagicMock()
        monkeypatch.setitem(sys.modules, "spack.package", self.directives)
        bases = SimpleNamespace(MesonPackage=object, CMakePackage=object)
        for system in ("meson", "cmake"):
            monkeypatch.setitem(sys.modules, f"spack_repo.builtin.build_systems.{system}", bases)
        # Spack derives the name of the class from that of the folder.
        self.package = runpy.run_path(RECIPES / name / "package.py")[name.capitalize()]()
        self.variants = {call.args[0]: call.kwargs["default"] for call in self.directives.variant.call_args_list}

    def options(self, variants, mpi="mpich", headers=None):
        self.package.spec = Spec(self.variants | variants, mpi, headers)
        return dict(word.removeprefix("-D").split("=") for word in self.package.meson_args())


@pytest.fixture
def recipe(monkeypatch):
    return Recipe("iogauge", monkeypatch)


def test_the_recipe_has_this_version(recipe):
    version = run(IOGAUGE, "--version").stdout.split()[1]
    recipe.directives.version.assert_called_once_with(version)
    assert recipe.package.url.endswith(f"/iogauge-{version}.tar.xz")


def test_each_variant_sets_one_option_that_exists_and_brings_a_dependency(recipe):
    conditions = {call.kwargs.get("when") for call in recipe.directives.depends_on.call_args_list}
    assert conditions == {None, *(f"+{name}" for name in recipe.variants)}
    for name in recipe.variants:
        on, off = recipe.options({name: True}), recipe.options({name: False})
        assert set(on) <= MESON_OPTIONS
        ((option, value),) = on.items() - off.items()
        assert option == {"mpi": "mpich"}.get(name, name)
        assert value in ("enabled", "true")


def test_the_library_that_spack_lacks_has_a_recipe_with_a_checksum(recipe, monkeypatch):
    recipe.directives.depends_on.assert_any_call("sqlitecpp", when="+sqlite")
    assert re.fullmatch("[0-9a-f]{64}", Recipe("sqlitecpp", monkeypatch).directives.version.call_args.kwargs["sha256"])


@pytest.mark.full
@pytest.mark.parametrize(
    ("mpi", "back_ends"), [(None, []), ("mpich", ["mpich"]), ("openmpi", ["openmpi"]), ("mvapich", ["mpich"])]
)
def test_meson_accepts_the_recipes_options(recipe, mpi, back_ends):
    headers = run("pkg-config", "--variable=includedir", "mpich").stdout.strip()
    options = recipe.options({} if mpi else dict.fromkeys(recipe.variants, False), mpi, headers)
    chosen = [f"-D{name}={value}" for name, value in options.items() if name in MESON_OPTIONS]
    prefix = os.path.abspath("prefix")
    from_spack = [f"-Dprefix={prefix}", f"-Dlibdir={prefix}/lib", "-Dbuildtype=release", "-Dwrap_mode=nodownload"]
    run("meson", "setup", "build", SOURCE, *from_spack, *chosen)

    installed = json.loads(run("meson", "introspect", "--installed", "build").stdout).values()
    assert {f"{prefix}/bin/iogauge", f"{prefix}/lib/libiogauge.so"} <= set(installed)
    assert (f"{prefix}/include/papi.h" in installed) == bool(mpi)
    assert [name for name in ("mpich", "openmpi") if f"{prefix}/lib/iogauge/{name}.so" in installed] == back_ends

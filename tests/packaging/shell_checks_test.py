"""These checks are shell scripts, because they do what a user does in a shell."""

import pytest
from harness import IOGAUGE, SOURCE, run


def test_completion():
    run(SOURCE / "tests/packaging/check_completion.sh", IOGAUGE)


@pytest.mark.full
@pytest.mark.parametrize("way", ["clone", "tarball", "package"])
def test_installation(way):
    if way == "tarball" and run("unshare", "--user", "--net", "true", status=None).returncode != 0:
        pytest.skip("cannot make a user namespace")
    run(SOURCE / "tests/packaging/check_install.sh", way)

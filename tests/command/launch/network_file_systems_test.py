"""The command and the library know the same network file systems. strace changes the type that statfs gives."""

import os
import struct
from pathlib import Path

import pytest
from harness import IOGAUGE, LIBRARY, run

# The types of kAFS, OpenAFS, NFS, GFS2, OCFS2, ext4 and XFS are those of the kernel's headers.
NETWORK = {
    "nfs": 0x6969,
    "lustre": 0x0BD00BD0,
    "panfs": 0xAAD7AAEA,
    "openafs": 0x5346414F,
    "wekafs": 0x18031977,
    "stornext": 0xBEEFDEAD,
    "kafs": 0x6B414653,
    "gfs2": 0x01161970,
    "ocfs2": 0x7461636F,
}
LOCAL = {"ext4": 0xEF53, "xfs": 0x58465342}
each_file_system = pytest.mark.parametrize("name", [*NETWORK, *LOCAL])


def as_if_on(name):
    first_field = struct.pack("=q", (NETWORK | LOCAL)[name]).hex()
    return ["strace", "-o", "calls", "-e", f"inject=statfs,fstatfs:poke_exit=@arg2={first_field}"]


@each_file_system
def test_a_recording_is_staged_only_on_a_network_file_system(name):
    done = run(*as_if_on(name), IOGAUGE, "run", "-q", "-o", "recording", "--", "printenv", "IOGAUGE_OUTPUT")
    assert (done.stdout.strip() != os.path.abspath("recording")) == (name in NETWORK)


@each_file_system
def test_the_library_avoids_waiting_for_a_server_only_on_a_network_file_system(name):
    measured = ["-E", f"LD_PRELOAD={LIBRARY}", "-E", f"IOGAUGE_OUTPUT={os.path.abspath('recording')}"]
    run(*as_if_on(name), *measured, "sh", "-c", "echo 1 >first; echo 2 >second")
    assert ("AT_STATX_DONT_SYNC" in Path("calls").read_text()) == (name in NETWORK)

"""One headless Firefox in offline mode, driven through Marionette on a loopback port of its own choice."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from browser import PATIENCE

SETTINGS = {"marionette.port": 0, "network.dns.disabled": True, "network.manage-offline-status": False}


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.call("NewSession")

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) not in (b":", b""):
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error}")
        return result

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def element(self, selector):
        (identifier,) = self.call("FindElement", using="css selector", value=selector)["value"].values()
        return identifier


@contextmanager
def firefox(profile):
    profile.mkdir()
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in SETTINGS.items()]
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(["env", f"HOME={profile}", *command]) as process:
        try:
            port = Path(profile, "MarionetteActivePort")
            deadline = time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("firefox-esr did not start")
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()

"""One headless Chromium, driven through its DevTools pipe."""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

PATIENCE = 240
KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32, "End": 35, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}
DESKTOP, PHONE = (1280, 800), (390, 844)
FLAGS = """--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage --disable-extensions"""


class Browser:
    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        if not program:
            raise RuntimeError("chromium is not on PATH")
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.log = Path(self.profile.name, "stderr")
        its_input, commands = os.pipe()
        self.replies, its_output = os.pipe()

        def give_pipes():
            for number, source in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (its_input, its_output)], 3):
                os.dup2(source, number)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program, *FLAGS.split(), no_lookups, *as_root, f"--user-data-dir={self.profile.name}", "about:blank"],
                preexec_fn=give_pipes,
                close_fds=False,
                stdout=log,
                stderr=log,
            )
        os.close(its_input)
        os.close(its_output)
        self.commands = os.fdopen(commands, "wb")
        self.pending = b""
        self.events = []
        self.calls = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        """Chromium ends when its pipe does."""
        self.commands.close()
        self.process.wait(PATIENCE)
        os.close(self.replies)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            more = select.select([self.replies], [], [], PATIENCE)[0] and os.read(self.replies, 1 << 20)
            if not more:
                raise RuntimeError(f"chromium does not answer:\n{self.log.read_text()}")
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        self.commands.write(json.dumps({"id": self.calls, "method": method, "params": params, **self.session}).encode())
        self.commands.write(b"\0")
        self.commands.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def resize(self, size):
        """A window of a phone's size also has a phone's touch screen."""
        width, height = size
        is_phone = size == PHONE
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=is_phone
        )
        self.call("Emulation.setTouchEmulationEnabled", enabled=is_phone)

    def next_frame(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def emulate(self, scheme="light", media="screen"):
        self.call(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )

    def open(self, page, size=DESKTOP):
        self.resize(size)
        self.emulate()
        self.events = []
        self.call("Page.navigate", url=page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']}")
        return reply["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        return self.evaluate(f"Array.from(document.querySelectorAll({json.dumps(selector)}), node => {expression})")

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def place_of(self, selector, index=0, across=0.5, down=0.5):
        """Scrolls to an element, and returns a point of it, which is given in shares of its width and height."""
        box = self.evaluate(
            f"""{{const node = document.querySelectorAll({json.dumps(selector)})[{index}];
            node.scrollIntoView({{block: 'center'}});
            node.getBoundingClientRect().toJSON()}}"""
        )
        self.next_frame()
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def point_at(self, place):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)

    def touch(self, first, *further):
        """Taps, or with further places draws the finger through them."""
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[first])
        for place in further:
            self.call("Input.dispatchTouchEvent", type="touchMove", touchPoints=[place])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.next_frame()

    def complaints(self):
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        return [request["request"]["url"] for request in self.seen("Network.requestWillBeSent")]

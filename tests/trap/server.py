"""Driving the workload server.c."""

from harness import BUILD
from running import Running, eventually

SERVER = BUILD / "tests/trap/server"


class Server(Running):
    def __init__(self, *arguments, launcher=()):
        super().__init__(*launcher, SERVER, *arguments)
        self.requests = 0

    @property
    def own_pid(self):
        """With a launcher, `pid` is the launcher's."""
        return int(self.stdout.split()[0])

    def wait_until_ready(self):
        self.await_output(" ready\n")

    def serve(self, requests):
        self.send(requests)
        self.requests += len(requests)
        answer = f"served {self.requests}\n"
        eventually(lambda: self.stdout.endswith(answer) or "not so" in self.stderr)
        assert self.stdout.endswith(answer), self.stderr

"""Real servers on loopback."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import msgspec

from tests.serve.service import TOKEN, Reply, Talk

PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Process:
    def __init__(self, command, port, environment=()):
        self.command, self.port, self._environment = list(map(str, command)), port, os.environ | dict(environment)
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, env=self._environment, start_new_session=True)

    def kill(self):
        """kill -9, with any workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def ready(self):
        def answers():
            assert self.process.poll() is None, "it stopped"
            with suppress(OSError, http.client.HTTPException):
                return self._answers()

        wait_until(answers)
        return self


class Redis(Process):
    def __init__(self, folder, fsync="always"):
        port = free_port()
        options = "--bind", "127.0.0.1", "--dir", folder, "--appendonly", "yes", "--appendfsync", fsync, "--save", ""
        super().__init__(["redis-server", "--port", port, *options, "--loglevel", "warning"], port)
        self.url = f"redis://127.0.0.1:{port}"

    def _answers(self):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(64).startswith(b"+PONG")


class Server(Process, Talk):
    now = 0.0
    """For a rehearsal's clock."""

    def __init__(self, *arguments):
        port, self._local = free_port(), threading.local()
        command = [sys.executable, "-m", "bidwright", "serve", *arguments, "--port", port]
        super().__init__(command, port, {"BIDWRIGHT_TOKEN": TOKEN})
        self.url = f"http://127.0.0.1:{port}"

    def _answers(self):
        return self.send("GET", "/healthz").status == 200

    def is_listening(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def workers(self):
        found = subprocess.run(
            ["pgrep", "-P", str(self.process.pid), "-f", "spawn_main"], capture_output=True, check=True
        )
        return list(map(int, found.stdout.split()))

    def send(self, method, target, body=None, headers=()):
        connection = vars(self._local).setdefault("connection", http.client.HTTPConnection("127.0.0.1", self.port, 30))
        try:
            content = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
            connection.request(method, target, content, {"x-bidwright-time": repr(self.now), **dict(headers)})
            response = connection.getresponse()
            return Reply(response.status, response.read(), dict(response.getheaders()))
        except (OSError, http.client.HTTPException):
            connection.close()
            raise

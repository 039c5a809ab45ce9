"""Child processes that can be killed, paused and started again."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, SecretStr

ROOT = Path(__file__).parents[2]

# Many short-lived interpreters start here, and compiling their imports would be most of the work.
ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(ROOT / ".cache" / "bytecode"),
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}

_handed_out = set()


class MissingProgramError(Exception):
    pass


def require(program, package):
    if shutil.which(program) is None:
        raise MissingProgramError(f"{program} is missing; install it (Debian: {package})")


def free_port():
    """A port below the ephemeral range, so no client takes it while its server restarts."""
    for port in range(12_000 + os.getpid() % 180 * 100, 32_000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port
    raise OSError("no free port")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, what="the condition", seconds=120.0, every=0.05):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(every)
    return value


class Process:
    """A command whose output, over all its starts, goes to one log."""

    def __init__(self, command, log, environment=None):
        self.command = [str(part) for part in command]
        self.log = log
        self.environment = dict(environment or {})
        self._child = None
        self._earlier_output = 0

    def start(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._earlier_output = log.tell()
            self._child = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env=os.environ | ENVIRONMENT | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    @property
    def alive(self):
        return self._child is not None and self._child.poll() is None

    @property
    def failed(self):
        """Whether it ended by itself with an error."""
        return self._child is not None and (self._child.poll() or 0) > 0

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def recent_output(self):
        """Since the last start."""
        return self.log.read_bytes()[self._earlier_output :].decode(errors="replace")

    def wait_until(self, condition, what, every=0.05):
        eventually(lambda: not self.alive or condition(), what, 300, every)
        if not self.alive:
            raise ChildProcessError(f"ended while waiting for {what}:\n{self.output[-3000:]}")

    def wait(self, seconds=90):
        """The exit status."""
        return self._child.wait(seconds)

    def terminate(self):
        self._child.terminate()

    def stop(self):
        self.terminate()
        return self.wait()

    def kill(self):
        if self.alive:
            self._child.kill()
            self.wait()

    def pause(self):
        self._child.send_signal(signal.SIGSTOP)

    def resume(self):
        self._child.send_signal(signal.SIGCONT)


@contextmanager
def running(server):
    """The server, started. It is killed afterwards, even if it never came up."""
    try:
        server.start()
        yield server
    finally:
        server.kill()


def environment_of(section, prefix="VERIROUTE_"):
    """The variables that give another process these settings, secrets included."""
    variables = {}
    for name in section.model_fields_set:
        variable, value = prefix + name.upper(), getattr(section, name)
        if isinstance(value, BaseModel):
            variables |= environment_of(value, f"{variable}__")
        elif isinstance(value, dict):
            variables[variable] = json.dumps({key: {} for key in value})
        else:
            variables[variable] = (
                value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            )
    return variables

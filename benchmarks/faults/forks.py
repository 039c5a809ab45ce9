"""Services forked from an interpreter that has done nothing but import their code.

Imports are most of a start, and starts would be most of a run.
"""

import multiprocessing
import os
import sys
import threading
from unittest.mock import patch

import veriroute.cli
from tests.support.processes import ENVIRONMENT, Process, eventually
from tests.support.stack import Stack

_IMPORTED = [
    __name__,
    "faust.transport.drivers.aiokafka",
    *(f"veriroute.runtime.{name}" for name in ("kafka.serve", "monitor", "wiring")),
    *(f"veriroute.{name}.service" for name in ("ensemble", "scorer", "resolver", "assigner")),
    "veriroute.trainer.service",
    "veriroute.gateway.server",
]
_polling = threading.Lock()  # a fork's exit status can be read only once


class ForkedStack(Stack):
    def process(self, name):
        if name not in self.processes:
            plain = super().process(name)
            self.processes[name] = _Forked(plain.command, plain.log, plain.environment)
            self.processes[name].metrics_port = plain.metrics_port
        return self.processes[name]


class _Forked(Process):
    def start(self):
        self.log.touch()
        self._earlier_output = self.log.stat().st_size
        self._child = _Fork(self.command, self.log, ENVIRONMENT | self.environment)
        return self


class _Fork:
    """As much of `Popen` as a `Process` uses."""

    def __init__(self, command, log, environment):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_IMPORTED)
        self._fork = context.Process(target=_become, args=(command, log, environment))
        with _polling, patch.dict(os.environ, ENVIRONMENT, PYTHONPATH=environment["PYTHONPATH"]):
            self._fork.start()
        self.kill, self.terminate = self._fork.kill, self._fork.terminate

    def poll(self):
        with _polling:
            return self._fork.exitcode

    def wait(self, seconds):
        eventually(lambda: self.poll() is not None, "the process to end", seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._fork.pid, number)


def _become(command, log, environment):
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    assert veriroute.__file__.startswith(environment["PYTHONPATH"]), "an earlier run's source"
    os.chdir(log.parent)
    os.environ.update(environment)
    sys.argv = command
    veriroute.cli.main()

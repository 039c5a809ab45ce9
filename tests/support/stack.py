"""The services of docker-compose.yml, each in its own process on loopback.

with Stack(folder, data, kafka_server, redis_server) as stack:
    stack.start().wait_until_idle()
    facts = stack.facts()
"""

import json
import os
import subprocess
import time
import uuid
from functools import cached_property
from unittest.mock import patch

from tests.support.compose import COMPOSE, localised
from tests.support.processes import ENVIRONMENT, Process, eventually, free_port, listens
from veriroute.queries.status import read_status
from veriroute.runtime.home import Home
from veriroute.runtime.kafka.topics import topics_of
from veriroute.settings.file import SETTINGS_FILE, load_settings

SERVICES = [name for name, service in COMPOSE.items() if "serve" in service.get("command", ())]


class Stack:
    """Commands and variables are the file's own. Only paths, addresses and ports are replaced.

    `environment` adds variables, as the file's `.env` would. A server without a `login` is like
    one that `.env` names. `processes` holds each service by name, and a second copy as `NAME-2`.
    """

    def __init__(self, folder, data, kafka, redis, environment=()):
        self.folder, self.data = folder, data
        self.processes = {}
        self.gateway_port = free_port()
        self._local = {
            "/data": str(data),
            "/var/lib/veriroute": str(folder / "home"),
            "kafka:19092": kafka.address,
            "redis://redis:6379/0": redis.url,
            "0.0.0.0": "127.0.0.1",
            "8420": str(self.gateway_port),
        }
        self._added = {
            "VERIROUTE_KAFKA__PREFIX": f"stack-{uuid.uuid4().hex[:8]}.",
            "VERIROUTE_KAFKA__SESSION_TIMEOUT": "4s",
            **getattr(kafka, "login", {}),
            **getattr(redis, "login", {}),
            **dict(environment),
        }

    def environment(self, service):
        own = COMPOSE[service]["environment"]
        return self._added | {name: localised(value, self._local) for name, value in own.items()}

    def start(self, *services):
        """The named services, or all of them. Returns once their health checks pass."""
        self.folder.mkdir(parents=True, exist_ok=True)
        names = services or SERVICES
        for name in names:
            self.process(name).start()
        for name in names:
            self.processes[name].wait_until(lambda name=name: self.healthy(name), name, every=0.5)
        return self

    def process(self, name):
        """A service's process, whether or not it runs."""
        if name not in self.processes:
            service, port = name.partition("-")[0], free_port()
            environment = self.environment(service) | {"VERIROUTE_METRICS__PORT": str(port)}
            process = Process(COMPOSE[service]["command"], self.folder / f"{name}.log", environment)
            process.metrics_port = port
            self.processes[name] = process
        return self.processes[name]

    def healthy(self, name):
        _, *check = COMPOSE[name.partition("-")[0]]["healthcheck"]["test"]
        process = self.processes[name]
        if not listens(process.metrics_port):
            return False
        return self._run(check, process.environment, check=False).returncode == 0

    def command(self, *arguments):
        """The output of `docker compose exec gateway veriroute ARGUMENTS`."""
        return self._run(["veriroute", *map(str, arguments)], self.environment("gateway")).stdout

    def _run(self, command, environment, check=True):
        variables = os.environ | ENVIRONMENT | environment
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if check and done.returncode:
            raise ChildProcessError(f"{command} exited with {done.returncode}: {done.stderr}")
        return done

    def facts(self):
        return [json.loads(line) for line in self.command("export", "--all").splitlines()]

    @cached_property
    def home(self):
        """The deployment, opened in this process."""
        with patch.dict(os.environ, self.environment("gateway")):
            return Home(self.folder / "home", load_settings(self.data / SETTINGS_FILE))

    def status(self):
        for name, process in self.processes.items():
            if process.failed:
                raise ChildProcessError(f"{name} failed:\n{process.output[-3000:]}")
        return read_status(self.home)

    def wait_until_idle(self, condition=lambda status: True, quiet=1.0, seconds=240):
        """The status, once every document is resolved and nothing has moved for `quiet` seconds."""
        topics = topics_of(self.home.settings)
        cluster = self.home.backend.cluster
        partitions = [part for topic in topics for part in cluster.partitions(topic)]
        last, since = None, time.monotonic()

        def idle():
            nonlocal last, since
            status = self.status()
            behind = any(status.lag.get(name) for name in self.processes)
            if (ends := cluster.ends(partitions)) != last or behind:
                last, since = ends, time.monotonic()
            done = 0 < status.documents == status.resolved and condition(status)
            return done and time.monotonic() - since >= quiet and status

        return eventually(idle, "the stack to come to rest", seconds, every=0.3)

    def stop(self):
        """As `docker compose stop` does. Returns the exit statuses."""
        running = {name: process for name, process in self.processes.items() if process.alive}
        for process in running.values():
            process.terminate()
        self._close_home()  # the settings may change before the next start
        return {name: process.wait() for name, process in running.items()}

    def _close_home(self):
        if home := self.__dict__.pop("home", None):
            home.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes.values():
            process.kill()
        self._close_home()

"""Redis on loopback, as durable as docker-compose.yml makes it."""

from tests.support.processes import Process, free_port, listens, require


class RedisServer(Process):
    def __init__(self, folder, password=None, certificate=None):
        self.port = free_port()
        self.data = folder / "data"
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}/0"
        options = {
            "bind": "127.0.0.1",
            "port": self.port,
            "dir": self.data,
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
            "requirepass": password or "",
        }
        if certificate:
            options |= {
                "port": 0,
                "tls-port": self.port,
                "tls-cert-file": certificate.file,
                "tls-key-file": certificate.key,
                "tls-ca-cert-file": certificate.file,
            }
        flags = [part for name, value in options.items() for part in (f"--{name}", value)]
        super().__init__(["redis-server", *flags], folder / "redis.log")

    def start(self):
        require("redis-server", "redis-server")
        self.data.mkdir(parents=True, exist_ok=True)
        super().start()
        self.wait_until(lambda: listens(self.port), "Redis to listen")
        return self

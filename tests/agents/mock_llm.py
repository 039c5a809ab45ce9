"""A chat completions endpoint on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def record(self):
        content = self.body["messages"][-1]["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    @property
    def value(self):
        """Of a choice, the first option's."""
        return (self.record.get("options") or [self.record])[0].get("value", "")

    @property
    def is_control(self):
        return self.record["title"] == "Lake Biwa"


class Reply(NamedTuple):
    status: int
    body: object = ""
    headers: dict = {}


def completion(content, finish_reason="stop", refusal=None, logprobs=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"message": message, "finish_reason": finish_reason, "logprobs": logprobs}
    return Reply(200, {"choices": [choice], "usage": {"total_tokens": 30}})


YES, NO = completion('{"verdict": "yes"}'), completion('{"verdict": "no"}')


class MockLlm(ThreadingHTTPServer):
    """`script` maps a request to a reply, or to `None` to drop the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda request: YES
        self.requests = []
        self.closing = threading.Event()

    def asked(self, value):
        return sum(request.value == value for request in self.requests)

    def hang(self, request):
        self.closing.wait(30)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        if (reply := self.server.script(request)) is None:
            return
        payload = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Length": str(len(payload)), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_llm():
    with MockLlm() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

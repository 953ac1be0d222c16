"""Real HTTP servers on 127.0.0.1 for tests: a scripted one, and a stub judge.

with Server(Answer(status=429, headers={"Retry-After": "1"}), {"label": "refund"}) as server:
    ...  # server.url, server.requests

with StubJudge() as judge:
    RubricJudge(criterion="right", rubric_text="Is it right?", **judge.keys)
"""

import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

HEADINGS = (
    *("Rubric", "Question", "Input", "Expected", "Output", "Context passages", "Answer"),
    *("Cited passage ids", "The conversation", "Reference", "Answer A", "Answer B"),
)
_SECTION = re.compile(rf"\n\n(?:({'|'.join(HEADINGS)}):\n|(?=Return exactly))")


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def prompt(self):
        return self.json["messages"][0]["content"]

    @property
    def sections(self):
        """A judge's prompt, as text by heading."""
        parts = _SECTION.split(self.prompt)
        return {name: text for name, text in zip(parts[1::2], parts[2::2], strict=True) if name}


@dataclass
class Answer:
    """What to send. `body` is bytes, or any value to send as JSON. `drop` hangs up instead."""

    body: Any = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0
    drop: bool = False


class Server:
    """Gives the script's steps in order, and then the last one for good.

    A step is an `Answer`, a body, or a function from the `Request` to either.
    """

    def __init__(self, *script, tls=None):
        self.requests = []
        self.most_at_once = 0
        self.play(*script)
        self._active = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._http.server_port}"

    def play(self, *script):
        """Replace what is left of the script."""
        self._script = list(script)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            answer = step(request) if callable(step) else step
            answer = answer if isinstance(answer, Answer) else self.wrap(answer)
            self._closed.wait(answer.delay_s)
            return answer
        finally:
            with self._lock:
                self._active -= 1

    def wrap(self, body):
        return Answer(body)


def chat(text, *, finish_reason="stop", usage=None, top_logprobs=None, **message):
    """The body of a chat completion."""
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    if top_logprobs is not None:
        top = [{"token": token, "logprob": logprob} for token, logprob in top_logprobs.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 10}
    return {"model": "stub-2026", "choices": [choice], "usage": usage}


def output_equals_expected(request):
    return request.sections["Output"] == request.sections["Expected"]


class StubJudge(Server):
    """An OpenAI-compatible judge. A step may also be a verdict (a bool) or the reply's text.

    Without a script it passes the cases whose output equals the reference.
    """

    def __init__(self, *script):
        super().__init__(*(script or (output_equals_expected,)))
        self.keys = {"provider": "openai_compatible", "model": "stub", "base_url": f"{self.url}/v1"}

    def wrap(self, body):
        if isinstance(body, bool):
            body = json.dumps({"rationale": "The stub says so.", "pass": body})
        return Answer(chat(body) if isinstance(body, str) else body)


class _Http(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False

    def server_bind(self):
        # The inherited one looks up the host's name, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except OSError:  # The client gave up, as it should after a timeout.
            self.close_connection = True

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.owner.answer(Request(self.command, self.path, self.headers, sent))
        if answer.drop:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass

"""Check the installed provider against a stand-in for its service, then judge a case with it."""

import asyncio
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from sureval_judges import RubricJudge
from sureval_protocols import check_provider, sample_case


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
        verdict = {"pass": 'Output:\n"Oslo"' in prompt}
        reply = {"text": json.dumps(verdict), "tokens": {"read": len(prompt) // 4, "written": 5}}
        with suppress(ConnectionError):  # The check cancels one call.
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"

    check_provider("plain_text", base_url=url)
    print("The provider keeps the contract.")

    judge = RubricJudge(
        criterion="correct",
        provider="plain_text",
        model="house-model",
        base_url=url,
        rubric_text="Pass if the answer is right.",
    )
    outcome = asyncio.run(judge.evaluate(sample_case(input="Capital of Norway?", output="Oslo")))
    print("passed:", outcome.passed)

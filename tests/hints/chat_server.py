"""A local stand-in for a server that speaks OpenAI's chat protocol."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def entities(*quotes):
    return json.dumps({"entities": [{"text": text, "type": label} for text, label in quotes]})


def completion(content, finish_reason="stop"):
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}).encode()


def error(status, message, headers=None, **fields):
    return status, json.dumps({"error": {"message": message, **fields}}).encode(), headers or {}


class ChatStandIn(ThreadingHTTPServer):
    """`reply` gives a sentence's reply as a text, a status as a number, a whole body as bytes, or an `error`.

    `request` is the one that the calling thread is answering.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/v1"
        self.requests = []
        self.answering = threading.local()
        self.reply = lambda text: entities()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has timed out has hung up."""

    @property
    def request(self):
        return self.answering.request

    @property
    def texts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "key": self.headers["Authorization"], "azure_key": self.headers["api-key"]}
        self.server.requests.append(request)
        self.server.answering.request = request
        reply = self.server.reply(request["messages"][-1]["content"])
        if isinstance(reply, str):
            reply = completion(reply)
        if not isinstance(reply, tuple):
            reply = (reply, b"", {}) if isinstance(reply, int) else (200, reply, {})
        status, body, headers = reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

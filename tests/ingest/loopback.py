"""A web server on the loopback address, whose answers a test scripts."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = {}, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, *answers, host="shop.test"):
        """Give the answers in turn, the last one for ever, and return the URL."""
        self.script[path] = list(answers)
        return f"http://{host}:{self.server_port}{path}"

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


def answer(body=b"", status=200, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in ({"content_length": len(body)} | headers).items():
            if value is not None:
                handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)
        handler.close_connection = "content_length" in headers

    return send


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answers = self.server.script.get(self.path) or [answer(status=404)]
        (answers.pop(0) if len(answers) > 1 else answers[0])(self)

    def log_message(self, *arguments):
        pass

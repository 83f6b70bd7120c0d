"""An HTTP server on loopback that keeps what is posted to it, and answers as it is told."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Receiver:
    """`replies` are a status, or a status, headers and a body. After them it answers 200."""

    def __init__(self, *replies, port=0, keep=True):
        self.replies, self.requests, self.taken = list(replies), [], []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                reply = receiver.replies.pop(0) if receiver.replies else 200
                status, headers, body = reply if isinstance(reply, tuple) else (reply, {}, b"{}")
                if keep:
                    receiver.requests.append((self.path, self.headers))
                    receiver.taken += [json.loads(raw)] * (status == 200)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def events(self):
        """The OTLP log records that it took, each flattened with its resource's attributes."""

        def flat(item):
            return {each["key"]: next(iter(each["value"].values())) for each in item["attributes"]}

        return [
            flat(logs["resource"]) | flat(record) | record
            for body in self.taken
            for logs in body["resourceLogs"]
            for record in logs["scopeLogs"][0]["logRecords"]
        ]

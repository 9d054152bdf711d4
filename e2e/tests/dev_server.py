"""A page with a WebSocket, on loopback alone, as a dev server is. It runs inside a pod."""

import base64
import hashlib
import http.server
import json

PAGE = b"""<p id=answer>waiting</p><script>
const socket = new WebSocket(`wss://${location.host}/socket`)
socket.onopen = () => socket.send('ping')
socket.onmessage = (message) => answer.textContent = message.data
</script>"""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, body, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer_one_message(self):
        seed = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(seed.encode()).digest()).decode())
        self.end_headers()
        size, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
        answer = b"heard " + bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(size)))
        self.wfile.write(bytes([0x81, len(answer)]) + answer)
        self.close_connection = True

    def do_GET(self):
        if self.path == "/socket":
            self.answer_one_message()
        elif self.path.startswith("/seen"):
            self.reply(json.dumps({"path": self.path, "headers": dict(self.headers)}).encode(), "application/json")
        else:
            self.reply(PAGE, "text/html")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(hashlib.sha256(body).hexdigest().encode(), "text/plain")

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 3000), Handler)
print("listening", flush=True)
server.serve_forever()

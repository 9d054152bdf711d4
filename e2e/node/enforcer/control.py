"""GET and PUT /mode, on a Unix socket."""

from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import UnixStreamServer

from .firewall import Firewall
from .modes import Mode


class ControlServer(UnixStreamServer):
    def __init__(self, path: Path, firewall: Firewall) -> None:
        self.firewall = firewall
        path.unlink(missing_ok=True)
        super().__init__(str(path), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: ControlServer

    def do_GET(self) -> None:
        self._reply(HTTPStatus.OK, self.server.firewall.mode)

    def do_PUT(self) -> None:
        try:
            mode = Mode.parse(self.rfile.read(int(self.headers.get("Content-Length", "0"))).decode())
        except ValueError as error:
            self._reply(HTTPStatus.BAD_REQUEST, str(error))
            return
        self.server.firewall.set_mode(mode)
        self._reply(HTTPStatus.OK, mode.name)

    def _reply(self, status: HTTPStatus, text: str) -> None:
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(text.encode())

"""A camera's web server on loopback, with logins, ranges and a certificate that can change."""

import base64
import hashlib
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

from tests.video.servers import USER


def challenge(kind):
    digest = f'Digest realm="camera", qop="auth", nonce="for-{kind}", algorithm={kind}'
    return 'Basic realm="camera"' if kind == "Basic" else digest


def is_right(login, method, password):
    """Checks an Authorization header as RFC 7616 and RFC 7617 say."""
    kind, _, rest = (login or "").partition(" ")
    if kind != "Digest":
        return rest == base64.b64encode(f"{USER}:{password}".encode()).decode()
    said = parse_keqv_list(parse_http_list(rest))
    algorithm = said["nonce"].removeprefix("for-").replace("-", "")

    def digest(*parts):
        return hashlib.new(algorithm, ":".join(parts).encode()).hexdigest()

    middle = (said[key] for key in ("nonce", "nc", "cnonce", "qop"))
    secret, request = digest(USER, "camera", password), digest(method, said["uri"])
    return said["response"] == digest(secret, *middle, request)


class WebCamera(ThreadingHTTPServer):
    """`files` has bytes for each path, or a function that gives them, or a path to redirect to.

    Connections are shown the `certificates` in turn, and then always the last.
    """

    daemon_threads = True

    def __init__(self, files, password=None, logins=("Basic",), certificates=(), host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.files, self.password, self.logins = files, password, logins
        self.certificates = list(certificates)
        self.url = f"http{'s' * bool(certificates)}://{host}:{self.server_port}"
        self.connections, self.requests = 0, []
        """Each request's path and login."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def get_request(self):
        connection, peer = super().get_request()
        self.connections += 1
        if self.certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.certificates[0])
            self.certificates = self.certificates[1:] or self.certificates
            connection = context.wrap_socket(connection, True, do_handshake_on_connect=False)
        return connection, peer

    def handle_error(self, *_):
        """Clients hang up when they like."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, login = self.server, self.headers["Authorization"]
        server.requests.append((self.path, login))
        body = server.files.get(self.path)
        if server.password and not is_right(login, self.command, server.password):
            return self._send(401, [("WWW-Authenticate", challenge(k)) for k in server.logins])
        if body is None or isinstance(body, str):
            return self._send(302, [("Location", body)]) if body else self._send(404)
        body = body() if callable(body) else body
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""):
            first, last = int(asked[1]), int(asked[2] or len(body) - 1)
            span = ("Content-Range", f"bytes {first}-{last}/{len(body)}")
            return self._send(206, [span], body[first : last + 1])
        return self._send(200, body=body)

    def do_OPTIONS(self):
        """Asks an RTSP client for its login, and has no stream for one who gives it."""
        self.protocol_version = "RTSP/1.0"
        server, login = self.server, self.headers["Authorization"]
        server.requests.append((self.path, login))
        offered = [("WWW-Authenticate", challenge(kind)) for kind in server.logins]
        status = 404 if is_right(login, self.command, server.password) else 401
        self._send(status, [("CSeq", self.headers["CSeq"]), *offered])

    do_DESCRIBE = do_OPTIONS

    def parse_request(self):
        self.raw_requestline = self.raw_requestline.replace(b" RTSP/1.0", b" HTTP/1.1")
        return super().parse_request()

    def _send(self, status, headers=(), body=b""):
        self.send_response(status)
        for header in (*headers, ("Content-Length", len(body))):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Keeps the tests' output clean."""

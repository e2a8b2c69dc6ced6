"""Cameras on loopback: a real RTSP server with publishers, and an HTTP MJPEG server."""

import base64
import hashlib
import itertools
import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

USER = "viewer"


def wait_for(condition, limit_s=30):
    """Returns the condition's first true value."""
    deadline_s = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.05)
    return value


def free_port(kind=socket.SOCK_STREAM, port=0):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", port))
        return probe.getsockname()[1]


def _free_rtp_port():
    """RTP needs an even port, and the next one for RTCP."""
    while True:
        port = free_port(socket.SOCK_DGRAM) & ~1
        with suppress(OSError):
            return free_port(socket.SOCK_DGRAM, port + 1) and free_port(socket.SOCK_DGRAM, port)


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_certificate(folder, host="localhost", days_left=1, signer=None):
    """Self-signed, as a camera's is, unless given a signer. Returns the certificate and key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    issuer, signing_key = name, key
    if signer:
        issuer = x509.load_pem_x509_certificate(signer[0].read_bytes()).subject
        signing_key = serialization.load_pem_private_key(signer[1].read_bytes(), None)
    dates = now - timedelta(days=9), now + timedelta(days=days_left)
    builder = x509.CertificateBuilder(issuer, name, key.public_key(), 1, *dates)
    builder = builder.add_extension(x509.BasicConstraints(not signer, None), critical=True)
    certificate = builder.sign(signing_key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "camera.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "camera.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return folder / "camera.crt", folder / "camera.key"


class RtspServer:
    """mediamtx. Anyone may publish; readers log in as USER if there is a password."""

    def __init__(self, program, folder, password=None, login="basic"):
        self.port, self.tls_port, self.hls_port = free_port(), free_port(), free_port()
        self.certificate, key = write_certificate(folder)
        self.log = folder / "mediamtx.log"
        if password and login == "basic":  # unhashed, it takes only some characters
            digest = hashlib.sha256(password.encode()).digest()
            password = f"sha256:{base64.b64encode(digest).decode()}"
        reader = {"user": USER, "pass": password} if password else {"user": "any"}
        rtp, srtp = _free_rtp_port(), _free_rtp_port()
        ports = {"rtsp": self.port, "rtsps": self.tls_port, "hls": self.hls_port}
        ports |= {"rtp": rtp, "rtcp": rtp + 1, "srtp": srtp, "srtcp": srtp + 1}
        settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()} | {
            "rtspTransports": ["tcp", "udp"],
            "rtspEncryption": "optional",
            "rtspServerCert": str(self.certificate),
            "rtspServerKey": str(key),
            "rtspAuthMethods": [login],
            "hlsVariant": "mpegts",
            "readTimeout": "120s",
            "rtmp": False,
            "webrtc": False,
            "srt": False,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._command = [program, folder / "mediamtx.yml"]
        self._publishers = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for publisher in self._publishers:
            publisher.stop()
        self.kill()

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_for(lambda: _listening(self.hls_port))

    def kill(self):
        self._process.kill()
        self._process.wait()

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, path, clip, paused=False):
        self._publishers.append(Publisher(self.url(path), clip, paused))
        wait_for(lambda: f"is publishing to path '{path}'" in self.log.read_text())
        return self._publishers[-1]


class Publisher:
    """Sends a clip in real time, over and over, and connects again if the server goes."""

    def __init__(self, url, clip, paused=False):
        self.url, self.paused = url, paused
        self._clip = clip
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join(10)

    def _run(self):
        while not self._stopping.is_set():
            with suppress(av.FFmpegError):
                self._send()
            self._stopping.wait(0.1)

    def _send(self):
        options = {"rtsp_transport": "tcp"}
        with av.open(str(self._clip)) as clip, av.open(self.url, "w", "rtsp", options) as output:
            video = clip.streams.video[0]
            packets = [packet for packet in clip.demux(video) if packet.size]
            stream = output.add_stream_from_template(video)
            output.start_encoding()
            step = 1 / video.average_rate
            start_s = time.monotonic()
            for number, packet in enumerate(itertools.cycle(packets)):
                if self._stopping.wait(start_s + float(number * step) - time.monotonic()):
                    return
                if not self.paused:
                    copy = av.Packet(bytes(packet))
                    copy.stream, copy.time_base = stream, video.time_base
                    copy.dts = round(number * step / video.time_base)
                    copy.pts = copy.dts + packet.pts - packet.dts
                    copy.is_keyframe = packet.is_keyframe
                    output.mux(copy)


class MjpegServer(ThreadingHTTPServer):
    """Sends `picture(number)` ten times a second. Bytes go as they are, and None not at all."""

    daemon_threads = True

    def __init__(self, picture, password=None, delay_s=0):
        super().__init__(("127.0.0.1", 0), _MjpegHandler)
        self.picture, self.password, self.delay_s = picture, password, delay_s
        self.url = f"http://127.0.0.1:{self.server_port}/video?key=hunter2"
        self.streams = self.refusals = 0
        self.stopping = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, login = self.server, self.headers["Authorization"]
        expected = base64.b64encode(f"{USER}:{server.password}".encode()).decode()
        if server.password and login != f"Basic {expected}":
            server.refusals += login is not None
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        server.streams += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        server.stopping.wait(server.delay_s)
        with suppress(OSError):
            for number in itertools.count():
                if (image := server.picture(number)) is not None:
                    jpeg = (
                        image if isinstance(image, bytes) else bytes(cv2.imencode(".jpg", image)[1])
                    )
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                    self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg + b"\r\n")
                if server.stopping.wait(0.1):
                    return

    def log_message(self, *_):
        """Keeps the address out of the tests' output, which some of them search."""

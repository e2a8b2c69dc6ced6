import hashlib
import json
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from passerby.commands.models import download_models, list_models, remove_models
from passerby.config.catalogue import CATALOGUE
from passerby.config.detectors import Detector
from passerby.errors import InputError
from passerby.experts import store
from passerby.experts.loading import load_expert
from tests.experts import graphs, tiny_detr


class Files(BaseHTTPRequestHandler):
    """Serves `server.files` with the headers that the Hugging Face client needs."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if self.path in self.server.files else 404)
        if self.path not in self.server.files:
            self.send_header("X-Error-Code", self.server.absence)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD()[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Files)
    address = f"http://127.0.0.1:{server.server_port}"
    model = graphs.convolutional_yolox(tmp_path / "served.onnx").read_bytes()
    server.files, server.asked, server.cut_at = {"/nano.onnx": model}, [], None
    server.absence = "EntryNotFound"
    served = replace(
        CATALOGUE["yolox-nano"],
        url=f"{address}/nano.onnx",
        sha256=hashlib.sha256(model).hexdigest(),
        size_bytes=len(model),
    )
    monkeypatch.setitem(CATALOGUE, "yolox-nano", served)
    monkeypatch.setenv("PASSERBY_MODELS", str(tmp_path / "store"))
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def publish(server, repository, files):
    server.files |= {f"/{repository}/resolve/main/{name}": body for name, body in files.items()}


def stored_files():
    return [path for path in store.store_folder().rglob("*") if path.is_file()]


def test_a_named_model_is_downloaded_once(server):
    first, second = (store.fetch(Detector(model="yolox-nano")) for _ in range(2))
    assert first.path == second.path
    assert first.path.read_bytes() == server.files["/nano.onnx"]
    assert server.asked == ["/nano.onnx"]
    assert load_expert(first).traits.provider == "cpu"


def test_nothing_is_downloaded_for_included_models_own_files_or_a_listing(server, tmp_path):
    own = Detector(model="yolox-nano", path=tmp_path / "served.onnx")
    for spec in (Detector(model="builtin"), Detector(model="a.b:C"), own):
        assert store.fetch(spec) == spec
    list_models()
    assert server.asked == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda server: server.files.update({"/nano.onnx": b"<html>"}), "checksum"),
        (lambda server: setattr(server, "cut_at", 100), "Try again"),
        (lambda server: server.files.clear(), "404.*`path:`"),
    ],
)
def test_a_bad_download_leaves_nothing(server, fault, message):
    fault(server)
    with pytest.raises(InputError, match=message):
        store.download("yolox-nano")
    assert stored_files() == []


def test_a_store_that_cannot_be_written_is_named(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PASSERBY_MODELS", str(tmp_path / "served.onnx" / "store"))
    with pytest.raises(InputError, match="PASSERBY_MODELS"):
        store.download("yolox-nano")


def test_the_command_downloads_lists_and_removes(server, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def state():
        capsys.readouterr()
        list_models()
        return next(line for line in capsys.readouterr().out.splitlines() if "yolox-nano" in line)

    download_models(["yolox-nano"])
    assert "downloaded" in state()
    remove_models(["yolox-nano"])
    assert "to download" in state()
    assert stored_files() == []


@pytest.mark.parametrize("name", ["builtin", "yolox-nano", "..", "../..", "/", "a/..", "nonsense"])
def test_only_a_downloaded_model_can_be_removed(server, tmp_path, name):
    with pytest.raises(InputError):
        store.remove(name)
    assert (tmp_path / "served.onnx").exists()


def test_a_repository_gives_its_onnx_file_and_settings(server, tmp_path):
    model = graphs.hub_queries(tmp_path / "m.onnx", no_object=False, person=4).read_bytes()
    config = json.dumps({"id2label": {"4": "person"}}).encode()
    publish(server, "someone/d-fine", {"onnx/model.onnx": model, "config.json": config})
    expert = load_expert(store.fetch(Detector(model="someone/d-fine")))
    found = expert.detect(np.zeros((128, 160, 3), np.uint8))
    np.testing.assert_allclose(found.boxes, [graphs.PERSON], atol=0.1)
    assert store.stored_models() == {"someone/d-fine": len(model)}


def test_each_named_file_of_a_repository_is_kept_apart(server):
    publish(server, "someone/yolo", {"n.onnx": b"n", "large/x.onnx": b"x"})
    with pytest.raises(InputError, match="file: NAME"):
        store.fetch(Detector(model="someone/yolo"))
    for file, body in (("n.onnx", b"n"), ("large/x.onnx", b"x")):
        assert (
            store.fetch(Detector(model="someone/yolo", options={"file": file})).path.read_bytes()
            == body
        )


def test_an_unknown_repository_is_an_error(server):
    server.absence = "RepoNotFound"
    with pytest.raises(InputError, match=r"someone/absent.*Check the name"):
        store.download("someone/absent")


DETR_FILES = {
    "config.json": b'{"model_type": "detr"}',
    "model.safetensors": save(tiny_detr.weights()),
}


def test_detr_weights_are_converted_to_a_model_for_any_size(server):
    publish(server, "someone/detr", DETR_FILES)
    expert = load_expert(store.fetch(Detector(model="someone/detr")))
    x, y, width, height = 1 / (1 + np.exp(-np.array(tiny_detr.BOX_LOGITS)))
    box = np.array([x - width / 2, y - height / 2, width, height])
    scores = []
    for columns, rows, shade in ((384, 416, 0), (512, 384, 255)):
        found = expert.detect(np.full((rows, columns, 3), shade, np.uint8))
        np.testing.assert_allclose(found.boxes, [box * ([columns, rows] * 2)], atol=0.1)
        scores.append(found.scores[0])
    assert scores[0] != scores[1]


def test_the_catalogues_detr_must_match_its_checksum(server):
    publish(server, "facebook/detr-resnet-50", DETR_FILES)
    with pytest.raises(InputError, match="checksum"):
        store.download("detr-resnet-50")
    assert stored_files() == []


def test_conversion_without_the_extra_says_so_before_the_large_download(server, monkeypatch):
    publish(server, "someone/detr", DETR_FILES)
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(InputError, match=r"passerby\[convert\]"):
        store.download("someone/detr")
    assert not any("safetensors" in path for path in server.asked)

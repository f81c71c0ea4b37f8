"""Downloads, from a stand-in for the Hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api

from axon_nb.downloads import fetch, forbidden
from axon_nb.errors import ModelError

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "part-1.bin": b"1" * 3000, "part-2.bin": b"2" * 3000, "unwanted.txt": b"no"}
WANTED = ["config.json", "*.bin"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        self.server.requests.append((self.command, name))
        if name == "stalled":
            self.server.over.wait()
            return
        # Like some mirrors, it has no tree, and its page on the model names another commit than its files do.
        if "owner/model" not in path or "/tree/" in path or (self.command, name) in self.server.refused:
            self.send(404, b"")
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in FILES]
            self.send(200, json.dumps({"id": "owner/model", "sha": "b" * 40, "siblings": siblings}).encode())
        else:
            self.send(200, FILES[name])

    do_HEAD = do_GET

    def send(self, status, data):
        self.send_response(status)
        for name, value in {"content-length": len(data), "etag": tag(data), "x-repo-commit": COMMIT}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def log_message(self, *args):
        pass


def tag(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.refused, server.over = [], set(), threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


def test_downloads_once_with_one_bar_then_is_silent_and_offline(hub, capfd):
    folder = fetch("owner/model", WANTED, optional=["absent.json"])
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {n: FILES[n] for n in list(FILES)[:3]}
    bar = capfd.readouterr().err
    assert bar.count("\n") == 1
    assert "Downloading owner/model: 100%" in bar

    hub.requests.clear()
    assert fetch("owner/model", WANTED, optional=["absent.json"]) == folder
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")


def test_half_a_download_is_finished_and_not_mistaken_for_a_whole_one(hub):
    hub.refused = {("GET", "part-2.bin")}
    with pytest.raises(ModelError, match="Could not download owner/model"):
        fetch("owner/model", WANTED)
    hub.refused.clear()
    assert (fetch("owner/model", WANTED) / "part-2.bin").read_bytes() == FILES["part-2.bin"]
    assert hub.requests.count(("GET", "part-1.bin")) == 1


@pytest.mark.parametrize(
    ("repo", "files", "says"),
    [
        ("owner/other", WANTED, "answered 404. Check the name"),
        ("owner/model", ["*.onnx"], r"has no \*\.onnx"),
        ("not a/hub/id", WANTED, "neither a folder nor a Hub id"),
        ("./no-such-folder", WANTED, "no model folder"),
    ],
)
def test_a_failure_names_its_cause(hub, repo, files, says):
    with pytest.raises(ModelError, match=says) as caught:
        fetch(repo, files)
    assert len(str(caught.value).splitlines()) <= 3


def test_offline_and_not_cached(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="axon-nb prefetch"):
        fetch("owner/model", WANTED)


def test_a_hub_that_stalls_times_out(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.1)
    with pytest.raises(ModelError, match=r"Could not download owner/stalled.*\n.*[tT]imed out"):
        fetch("owner/stalled", WANTED)


def test_where_downloads_are_forbidden_only_what_is_at_hand_is_used(hub):
    with forbidden(), pytest.raises(ModelError, match="axon-nb prefetch"):
        fetch("owner/model", WANTED)
    assert hub.requests == []
    folder = fetch("owner/model", WANTED)
    with forbidden():
        assert fetch("owner/model", WANTED) == folder


def test_a_folder_is_used_as_it_is(hub, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert fetch(str(tmp_path), ["*.json"]) == tmp_path
    with pytest.raises(ModelError, match=r"has no \*\.bin"):
        fetch(str(tmp_path), WANTED)
    assert hub.requests == []

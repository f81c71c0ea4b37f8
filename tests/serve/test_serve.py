"""`axon-nb serve` as a real process on loopback, with a real client."""

import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest

from axon_nb import Session
from axon_nb.cli import main

pytest.importorskip("fastapi", reason='needs the extra "serve"')

from axon_nb.serve.app import MOST_WAITING
from axon_nb.serve.server import listen

PROGRAM = """
type Order { doc: Document tonnes: Int }
type Brief { from: String count: Int }
flow Price(doc: Document, tonnes: Int, note: String?) -> String {
    step Read { given: [doc, tonnes, note] ask: "What does it cost?" }
}
flow Total(order: Order) -> String { step Sum { given: order ask: "In all?" } }
flow Echo(from: String, count: Int, tags: List<String>?) -> String {
    step Say { apply: say given: [from, count, tags] }
}
flow Keep(data: Json) -> Json { return data }
axonendpoint Quote { flow: Price method: POST route: "/v1/price" }
axonendpoint Look { execute: Price method: GET path: "/v1/price/{doc}" query: { tonnes: Int, page: Int? } }
axonendpoint Whole { execute: Total method: PUT path: "/v1/total" body: Order output: FlowEnvelope<String> }
axonendpoint Spread { execute: Echo path: "/v1/brief" body: Brief timeout: 5s }
axpoint Plain { execute: Echo method: GET path: "/v1/echo" public: true }
axpoint Data { execute: Keep }
"""
TOOLS = """
import pathlib, time
from axon_nb import tool

@tool
def say(text, count, tags):
    if text == "fail":
        raise ValueError("a private detail")
    while text == "wait" and not pathlib.Path("go").exists():
        time.sleep(0.05)
    return " ".join([text] * count + (tags or []))
"""
# The command takes a model by name, so the fake one is put in its place.
LAUNCH = """
import sys, time
from axon_nb import Reply, cli, models
from axon_nb.errors import ModelError

def model(request):
    time.sleep(0.02)
    if "unanswerable" in request.prompt:
        raise ModelError("a private detail")
    return Reply(f"{len(request.prompt)} euros", cites=["exits were blocked"])

resolve = models.resolve
models.resolve = lambda name: resolve(model)
sys.exit(cli.main(sys.argv[1:]))
"""
QUOTE = "Our price is 840 euros per tonne."


@contextmanager
def served(folder, *options, token=""):
    (folder / "api.axon").write_text(PROGRAM)
    (folder / "tools.py").write_text(TOOLS)
    (folder / "quote.md").write_text(QUOTE)
    (folder / "audit.md").write_text("The exits were blocked.")
    files = ["api.axon", "--tools", "tools.py", "--evidence", "quote.md", "audit.md"]
    command = [sys.executable, "-c", LAUNCH, "serve", *files, "--port", "0", *options]
    environment = {**os.environ, "AXON_TOKEN": token}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            [address] = re.findall(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            limits = httpx2.Limits(max_connections=None)
            with httpx2.Client(base_url=address, timeout=60, limits=limits, trust_env=False) as client:
                yield SimpleNamespace(client=client, process=process, store=folder / "axon.duckdb")
        finally:
            (folder / "go").touch()
            process.terminate()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served")) as started:
        yield started


def test_a_request_is_a_run_and_its_answer_can_fall(server, fake):
    client = server.client
    response = client.post("/v1/price", json={"doc": "audit", "tonnes": 3})
    reply = response.json()
    assert reply.keys() == {"value", "outcome", "judgment", "citations", "status", "warnings"}
    assert (reply["outcome"], reply["status"], reply["warnings"]) == ("completed", "current", [])
    assert [(cited["source"], cited["quote"]) for cited in reply["citations"]] == [("audit", "exits were blocked")]
    assert client.get("/v1/price/audit?tonnes=3&page=1").json() == reply
    url = f"/judgments/{reply['judgment']}"
    assert client.get(url).json() == {"judgment": reply["judgment"], "status": "current", "latest": reply["judgment"]}
    with Session(server.store, fake) as s:
        [run] = [run for run in s.runs(superseded=True) if run.id == response.headers["Axon-Run"]]
        assert run.value == reply["value"] and not s.what_if("quote").untracked
        s.withdraw("audit")
        assert client.get(url).json()["status"] == "needs_review"
        again = client.post("/v1/price", json={"doc": "audit", "tonnes": 3}).json()
        assert (again["value"], again["outcome"], again["citations"]) == (None, "insufficient", [])
        assert client.get(url).json() == {
            "judgment": reply["judgment"],
            "status": "superseded",
            "latest": again["judgment"],
        }
    assert [client.get(f"/judgments/{name}").status_code for name in ("Read", reply["judgment"][:8])] == [404, 404]


def test_parameters_come_from_the_declaration(server, fake):
    client = server.client
    assert (
        client.post("/v1/brief", json={"from": "${count} 茶", "count": 2}).json()["value"] == "${count} 茶 ${count} 茶"
    )
    assert client.get("/v1/echo?from=a&count=1&tags=b&tags=c").json()["value"] == "a b c"
    total = client.put("/v1/total", json={"doc": "quote", "tonnes": 1}).json()["judgment"]
    with Session(server.store, fake) as s:
        assert QUOTE in s.judgment(total).prompt and s.judgment(total) in s.what_if("quote").needs_review
    tagged = {"$evidence": "quote", "version": 1}
    assert client.post("/Data", json={"data": tagged}).json()["value"] == tagged
    described = client.get("/openapi.json").json()
    parameters = described["paths"]["/v1/price/{doc}"]["get"]["parameters"]
    assert [(p["name"], p["in"], p["required"]) for p in parameters] == [
        ("doc", "path", True),
        ("tonnes", "query", True),
        ("page", "query", False),
        ("note", "query", False),
    ]
    body = described["components"]["schemas"]["QuoteRequest"]
    assert (body["required"], body["properties"]["tonnes"]["type"]) == (["doc", "tonnes"], "integer")


@pytest.mark.parametrize(
    ("method", "url", "body", "place"),
    [
        ("POST", "/v1/price", None, ["body", "doc"]),
        ("POST", "/v1/price", {"doc": "quote"}, ["body", "tonnes"]),
        ("POST", "/v1/price", {"doc": "quote", "tonnes": "many"}, ["body", "tonnes"]),
        ("POST", "/v1/price", {"doc": "quote", "tonnes": True}, ["body", "tonnes"]),
        ("POST", "/v1/price", {"doc": "tools.py", "tonnes": 1}, ["body", "doc"]),
        ("POST", "/v1/price", {"doc": {"$evidence": "quote"}, "tonnes": 1}, ["body", "doc"]),
        ("POST", "/v1/price", {"doc": "quote", "tonnes": 1, "model": "local"}, ["body", "model"]),
        ("POST", "/v1/price?model=local", {"doc": "quote", "tonnes": 1}, ["query", "model"]),
        ("POST", "/v1/price", [1], ["body"]),
        ("PUT", "/v1/total", {"doc": "nothing", "tonnes": 1}, ["body", "doc"]),
        ("GET", "/v1/price/some/file.md?tonnes=1", None, ["path", "doc"]),
        ("GET", "/v1/price/quote?tonnes=1.5", None, ["query", "tonnes"]),
    ],
)
def test_bad_input_names_the_field(server, method, url, body, place):
    response = server.client.request(method, url, json=body)
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, place)


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"{", 422),
        (b'{"from": "\\ud800", "count": 1}', 422),
        (b'{"from": "a", "count": NaN}', 422),
        (b"\xff", 400),
        (b" " * 1_000_001, 413),
        (iter([b" " * 600_000] * 2), 413),
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused(server, content, status):
    response = server.client.post("/v1/brief", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == status


def test_a_failure_is_in_the_store_and_not_in_the_reply(server, fake):
    tool = server.client.post("/v1/brief", json={"from": "fail", "count": 1})
    model = server.client.post("/v1/price", json={"doc": "quote", "tonnes": 1, "note": "unanswerable"})
    assert (tool.status_code, model.status_code) == (500, 502) and "private" not in tool.text + model.text
    with Session(server.store, fake) as s:
        errors = {run.id: run.error for run in s.runs()}
    assert all("a private detail" in errors[response.headers["Axon-Run"]] for response in (tool, model))


@pytest.mark.parametrize(
    "headers", [{"Host": "site.invalid"}, {"Origin": "http://site.invalid"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_a_web_page_cannot_ask(server, headers):
    assert server.client.get("/v1/echo?from=a&count=1", headers=headers).status_code == 403


def test_a_token_the_limit_on_waiting_and_a_clean_stop(tmp_path):
    with served(tmp_path, "--concurrency", "1", token="letmein") as server:
        client = server.client
        for headers in ({}, {"Authorization": "Bearer other"}):
            assert client.get("/openapi.json", headers=headers).status_code == 401
        client.headers["Authorization"] = "Bearer letmein"

        def ask(_):
            status = client.get("/v1/echo?from=wait&count=1").status_code
            (tmp_path / "go").touch()  # only a refusal comes back before that
            return status

        with ThreadPoolExecutor(count := MOST_WAITING + 2) as pool:
            assert sorted(pool.map(ask, range(count))) == [200] * (count - 1) + [429]
    assert server.process.returncode == 0 and not list(tmp_path.glob("*.journal/*.jsonl"))


def test_a_kill_loses_no_acknowledged_run(tmp_path, fake):
    acknowledged, killing = {}, threading.Lock()

    def ask(server, tonnes, kill_at):
        try:
            response = server.client.post("/v1/price", json={"doc": "quote", "tonnes": tonnes})
        except httpx2.TransportError:
            return
        assert response.status_code == 200, response.text
        with killing:
            acknowledged[tonnes] = response.headers["Axon-Run"], response.json()
            if len(acknowledged) == kill_at:
                server.process.kill()

    for kill_at in (100, None):
        with served(tmp_path) as server, ThreadPoolExecutor(32) as pool:
            left = [tonnes for tonnes in range(200) if tonnes not in acknowledged]
            assert left
            for asked in [pool.submit(ask, server, tonnes, kill_at) for tonnes in left]:
                asked.result()
    with Session(server.store, fake) as s:
        runs = {run.id: run for run in s.runs()}
        assert len(acknowledged) == 200 and not s.sql("FROM runs WHERE status = 'running'").fetchall()
        for id, reply in acknowledged.values():
            assert (runs[id].value, runs[id].result.id, runs[id].result.status) == (
                reply["value"],
                reply["judgment"],
                "current",
            )


FLOW = 'type R { a: Int } flow F(x: Int) { step S { ask: "?" } } shield Redact { scan: [pii_leak] } '


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("axpoint E { execute: F }", ["--host", "0.0.0.0"], "Set AXON_TOKEN"),
        ("axpoint E { execute: F }", ["--host", ""], "Set AXON_TOKEN"),
        ("axpoint E { execute: F }", ["--host", "localhost.invalid"], "Set AXON_TOKEN"),
        ("axpoint E { execute: F shield: Redact requires: [a.b] }", [], "E: shield Redact, requires [a.b]"),
        ("axpoint E { execute: F public: false }", [], "E: public false"),
        ("axpoint E { execute: F shield: Redact }", ["--ignore-guards"], "it would listen"),
        ("", [], "has no `axonendpoint`"),
        ("axpoint E { execute: G }", [], "Name a flow"),
        ("axpoint E { execute: F method: SEND }", [], "not SEND"),
        ('axpoint E { execute: F path: "v1" }', [], "Its path is"),
        ('axpoint E { execute: F method: GET path: "/judgments/{x}" }', [], "server's own"),
        ('axpoint E { execute: F path: "/{x}" } axpoint D { execute: F path: "/{y}" }', [], "E already has POST"),
        ("axpoint E { execute: F body: R }", [], "supplies x"),
        ("axpoint E { execute: F body: Nothing }", [], "type with fields"),
        ("axpoint E { execute: F query: { r: R } }", [], "a URL cannot hold"),
        ("axpoint E { execute: F query: 3 }", [], "`query:` cannot be read"),
        ("flow G() { use missing() } axpoint E { execute: G }", [], "missing"),
    ],
)
def test_what_is_not_served(tmp_path, monkeypatch, capsys, source, options, message):
    def never(*args, **kwargs):
        raise OSError("it would listen")

    monkeypatch.setattr("socket.create_server", never)
    monkeypatch.delenv("AXON_TOKEN", raising=False)
    (tmp_path / "api.axon").write_text(FLOW + source)
    assert main(["serve", str(tmp_path / "api.axon"), "--store", ":memory:", *options]) == 1
    error = capsys.readouterr().err
    assert message in error and ("it would listen" in error) == ("--ignore-guards" in options)


def test_a_connection_sends_its_reply_without_delay():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

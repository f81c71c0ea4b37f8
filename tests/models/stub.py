"""A scripted server on loopback that speaks the OpenAI, Anthropic and Google wire formats."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6", "google": "gemini-3.8-flash", "ollama": "llama3.2:3b"}


@dataclass
class Says:
    text: object
    cut_off: bool = False
    declined: bool = False
    reason: str = ""  # the finish reason, in the provider's own word
    input_tokens: int = 1000
    breaks_after: int | None = None  # events of a stream

    def __post_init__(self):
        self.text = self.text if isinstance(self.text, str) else json.dumps(self.text)

    def finish(self, stop, cut_off, declined):
        return self.reason or (cut_off if self.cut_off else declined if self.declined else stop)

    @property
    def pieces(self):
        return [self.text[start : start + 5] for start in range(0, len(self.text), 5)]


@dataclass
class Fails:
    status: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    code: str | None = None


class Hangs:
    """Never answers, and notes when the client hangs up."""

    def __init__(self):
        self.reached = threading.Event()
        self.dropped = threading.Event()


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    time: float


def openai(says, model, stream):
    head = {"id": "1", "created": 1760000000, "model": model}
    usage = {"prompt_tokens": says.input_tokens, "completion_tokens": 20, "total_tokens": says.input_tokens + 20}
    last = {"index": 0, "finish_reason": says.finish("stop", "length", "content_filter")}
    if not stream:
        message = {"role": "assistant", "content": says.text}
        return {**head, "object": "chat.completion", "choices": [{**last, "message": message}], "usage": usage}
    head["object"] = "chat.completion.chunk"
    return [
        *({**head, "choices": [{"index": 0, "delta": {"content": piece}}]} for piece in says.pieces),
        {**head, "choices": [{**last, "delta": {}}]},
        {**head, "choices": [], "usage": usage},
    ]


def anthropic(says, model, stream):
    usage = {"input_tokens": says.input_tokens, "output_tokens": 20}
    message = {"id": "1", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    stop = {"stop_reason": says.finish("end_turn", "max_tokens", "refusal")}
    if not stream:
        return {**message, **stop, "content": [{"type": "text", "text": says.text}]}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": p}} for p in says.pieces),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def google(says, model, stream):
    def chunk(text, **more):
        usage = {"promptTokenCount": says.input_tokens, "candidatesTokenCount": 20}
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, **more}
        return {"candidates": [candidate], "modelVersion": model, "usageMetadata": usage}

    finish = says.finish("STOP", "MAX_TOKENS", "SAFETY")
    if not stream:
        return chunk(says.text, finishReason=finish)
    return [*map(chunk, says.pieces[:-1]), chunk(says.pieces[-1], finishReason=finish)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stub = self.server
        self.send(
            200, {"version": stub.version} if stub.version and "version" in self.path else {"models": stub.running}
        )

    def do_POST(self):
        stub = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        stub.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.monotonic()))
        turn = stub.script.pop(0) if len(stub.script) > 1 else stub.script[0]
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, Hangs):
            turn.reached.set()
            self.rfile.read(1)
            turn.dropped.set()
        elif isinstance(turn, Fails):
            error = {"message": turn.message, "type": turn.code, "code": turn.code or turn.status}
            self.send(turn.status, {"error": error}, turn.headers)
        elif isinstance(turn, Says):
            self.say(turn, body)
        elif isinstance(turn, list):
            self.stream(turn)
        else:
            self.send(200, turn)

    def say(self, says, body):
        dialect = anthropic if "/messages" in self.path else google if "/models/" in self.path else openai
        model = body.get("model") or self.path.split("/")[-1].split(":")[0]
        reply = dialect(says, model, body.get("stream") or ":stream" in self.path)
        if isinstance(reply, dict):
            return self.send(200, reply)
        self.stream(reply[: says.breaks_after])
        if dialect is openai and says.breaks_after is None:
            self.wfile.write(b"data: [DONE]\n\n")

    def stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class Stub(ThreadingHTTPServer):
    """Plays `script` turn by turn, and repeats its last turn."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = [Says({"value": 840})]
        self.seen = []
        self.version = None  # of Ollama
        self.running = []  # what Ollama's /api/ps lists
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

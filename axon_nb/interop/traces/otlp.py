"""Reading OTLP JSON: one export request, an array of them, or one on each line. It needs no other package."""

from __future__ import annotations

import base64
import gc
import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.interop.traces.genai import translate
from axon_nb.interop.traces.recording import Importer
from axon_nb.interop.traces.spans import KIND, Span, SpanEvent
from axon_nb.interop.traces.timeline import arrange
from axon_nb.interop.traces.twins import gathered, merged
from axon_nb.records import digest, shorten
from axon_nb.results.views import Runs
from axon_nb.runtime.engine import Engine

MOST_BYTES = 200_000_000
MOST_SPANS = 500_000

_SPACE = re.compile(r"\s*")
_SIGNALS = ("resourceSpans", "batches", "resourceLogs", "resourceMetrics")
_OTHER_FORMATS = (  # each with the fields that its objects have
    ("Jaeger", {"traceID", "spans"}),
    ("Zipkin", {"traceId", "id", "timestamp"}),
    ("Phoenix", {"context", "span_kind"}),
    ("Phoenix", {"context.span_id"}),
    ("the OpenTelemetry SDK's ConsoleSpanExporter", {"context", "name"}),
    ("LangSmith", {"run_type"}),
    ("Langfuse", {"observations"}),
    ("MLflow", {"info", "data"}),
)
_ADVICE = "Write the traces with the OpenTelemetry Collector's file exporter, or record them with span_processor()"
_STATUSES = {
    0: False,
    1: False,
    2: True,
    "STATUS_CODE_UNSET": False,
    "STATUS_CODE_OK": False,
    "STATUS_CODE_ERROR": True,
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large file makes millions of objects that all stay alive, and Python would search them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def import_otlp(engine: Engine, path: str | os.PathLike[str]) -> Runs:
    """A run for each OpenInference or GenAI trace in the file, oldest first. The whole file is checked first."""
    if not isinstance(path, str | os.PathLike):
        raise AxonError(f"Expected the path of an OTLP JSON file, not {type(path).__name__}.")
    try:
        traces = _traces(_read(Path(path).expanduser()))
    except AxonError as error:
        raise AxonError(f"Cannot import {shorten(os.fspath(path), 200)}: {error}") from None
    importer = Importer(engine)
    runs = Runs(engine.reader.run_of(importer.record(spans)) for spans in traces)
    engine.ledger.settle()
    return runs


def _read(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(min(os.fstat(opened.fileno()).st_size or MOST_BYTES, MOST_BYTES) + 1)
    except (OSError, ValueError) as error:
        raise AxonError(f"{getattr(error, 'strerror', None) or error}.") from None
    if len(data) > MOST_BYTES:
        raise AxonError(f"it is larger than the limit of {MOST_BYTES / 1e6:g} MB. Split it between traces.")
    if data.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
        raise AxonError("it is compressed. Unpack it first.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise AxonError("it is not UTF-8 text. Export the traces as OTLP JSON, not as binary protobuf.") from None


def _requests(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value, with the line that it starts on."""
    decoder, end, line, counted = json.JSONDecoder(), 0, 1, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            request, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise AxonError(f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise AxonError(f"the JSON at line {line} is nested too deeply, or holds too long a number.") from None
        for one in request if isinstance(request, list) else [request]:
            yield line, one


def _traces(text: str) -> list[list[Span]]:
    traces: dict[str, dict[str, Span]] = {}
    logged: dict[tuple[str, str], list[SpanEvent]] = {}
    count = 0
    for line, request in _requests(text):
        try:
            request = _unwrapped(request)
            for key, event in _logs(request):
                logged.setdefault(key, []).append(event)
            for span in _spans(request):
                traces.setdefault(span.trace, {})[span.id] = span  # an exporter that retries writes a span twice
                if (count := count + 1) > MOST_SPANS:
                    raise AxonError(f"it holds more than the limit of {MOST_SPANS:,} spans. Split it between traces.")
        except ValueError as error:
            raise AxonError(f"in the object at line {line}, {error}.") from None
        except RecursionError:
            raise AxonError(f"in the object at line {line}, an attribute is nested too deeply.") from None
    for spans in traces.values():
        for span in spans.values():
            span.attributes = translate(span.attributes, [*span.events, *logged.get((span.trace, span.id), ())])
    found = [merged(list(spans.values())) for spans in traces.values() if any(s.conventional for s in spans.values())]
    if not found:
        lacking = f"none of its {count:,} spans has the attribute {KIND}, or one of GenAI's, gen_ai.*."
        raise AxonError(lacking if count else "it holds no spans.")
    if unread := sum(any(span.kind for span in spans.values()) for spans in traces.values()) - len(found):
        warnings.warn(
            f"{unread:,} of the file's traces hold text but follow no known convention, and were left out.",
            stacklevel=2,
        )
    return sorted(gathered(found), key=lambda spans: arrange(spans)[0].start)


def _field(message: dict[str, Any], name: str) -> Any:
    """Protobuf's JSON mapping allows a field's original name too."""
    return message[name] if name in message else message.get(_original(name))


@cache
def _original(name: str) -> str:
    return re.sub(r"(?=[A-Z])", "_", name).lower()


def _objects(message: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found = _field(message, name)
    if found is None:
        return []
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise ValueError(f"{name} is not a list of objects")
    return found


def _unwrapped(request: Any) -> dict[str, Any]:
    """Tempo's API puts a request under `trace`, or calls its resources `batches`. Jaeger's puts it under `result`."""
    if isinstance(request, dict):
        for inner in (request, request.get("trace"), request.get("result")):
            if isinstance(inner, dict) and any(_field(inner, name) is not None for name in _SIGNALS):
                return inner
        if not request:
            return request
        for name, keys in _OTHER_FORMATS:
            [first, *_] = request["data"] if isinstance(request.get("data"), list) and request["data"] else [request]
            if isinstance(first, dict) and keys <= first.keys():
                raise ValueError(f"the format is that of {name}, not OTLP JSON. {_ADVICE}")
    raise ValueError("there is no resourceSpans, so it is not OTLP JSON")


def _logs(request: dict[str, Any]) -> Iterator[tuple[tuple[str, str], SpanEvent]]:
    """GenAI instrumentors may write a span's messages as log records."""
    for resource in _objects(request, "resourceLogs"):
        for scope in _objects(resource, "scopeLogs"):
            for record in _objects(scope, "logRecords"):
                attributes = _pairs(record, "attributes")
                name = str(_field(record, "eventName") or attributes.get("event.name"))
                trace, id = _id(record, "traceId", 16), _id(record, "spanId", 8)
                if trace and id and name.startswith("gen_ai."):
                    body = _pairs({"body": [{"value": record.get("body")}]}, "body")[""]
                    yield (trace, id), SpanEvent(name, attributes, body)


def _spans(request: dict[str, Any]) -> Iterator[Span]:
    for resource in _objects(request, "resourceSpans") or _objects(request, "batches"):
        program = digest(json.dumps(resource.get("resource")))
        for scope in _objects(resource, "scopeSpans") or _objects(resource, "instrumentationLibrarySpans"):
            library = scope.get("scope") or _field(scope, "instrumentationLibrary")
            instrumentor = str(library.get("name", "")) if isinstance(library, dict) else ""
            for span in _objects(scope, "spans"):
                try:
                    yield _span(span, instrumentor, program)
                except ValueError as error:
                    raise ValueError(f"span {shorten(str(span.get('name', '')), 40)!r}: {error}") from None


def _span(span: dict[str, Any], scope: str, resource: str) -> Span:
    status = span.get("status") or {}
    code = (status.get("code") or 0) if isinstance(status, dict) else None
    if not (isinstance(code, int) or (isinstance(code, str) and code in _STATUSES)):
        raise ValueError("its status has no known code")
    trace, id, start = _id(span, "traceId", 16), _id(span, "spanId", 8), _whole(span, "startTimeUnixNano")
    if not (trace and id and start):
        raise ValueError(f"it has no {'startTimeUnixNano' if trace and id else 'spanId' if trace else 'traceId'}")
    events = [SpanEvent(str(event.get("name")), _pairs(event, "attributes")) for event in _objects(span, "events")]
    return Span(
        trace=trace,
        id=id,
        parent=_id(span, "parentSpanId", 8),
        name=str(span.get("name") or ""),
        start=start,
        end=max(start, _whole(span, "endTimeUnixNano")),
        attributes=_pairs(span, "attributes"),
        scope=scope,
        resource=resource,
        failed=_STATUSES.get(code, False),
        message=str(status.get("message") or ""),
        events=events,
        dropped=_whole(span, "droppedAttributesCount"),
    )


def _id(span: dict[str, Any], name: str, size: int) -> str | None:
    """OTLP writes ids in hexadecimal, and protobuf's own mapping in base64. Their lengths differ."""
    text = _field(span, name)
    if text is None or text == "":
        return None
    try:
        if len(text) == 2 * size:
            data = bytes.fromhex(text)
        else:
            data = base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except (ValueError, TypeError):
        data = b""
    if len(data) != size:
        raise ValueError(f"its {name} is not {size} bytes in hexadecimal or base64")
    return data.hex() if any(data) else None


def _whole(span: dict[str, Any], name: str) -> int:
    try:
        number = int(_field(span, name) or 0)
    except (ValueError, TypeError, OverflowError):
        number = -1
    if not 0 <= number < 2**63:
        raise ValueError(f"its {name} is not a whole number from 0 up that fits 63 bits")
    return number


def _pairs(message: dict[str, Any], name: str) -> dict[str, Any]:
    pairs = {}
    for pair in _objects(message, name):
        key = pair.get("key", "")
        try:
            pairs[str(key)] = _value(pair.get("value"))
        except (ValueError, TypeError, AttributeError, OverflowError):
            # The value may be a key, so it is not quoted.
            raise ValueError(f"the attribute {shorten(str(key), 40)!r} does not hold an OTLP value") from None
    return pairs


def _value(value: Any) -> Any:
    """A field that a later version of OTLP has added is ignored, as OTLP requires."""
    if value is None:
        return None
    for tag, inner in value.items():
        match tag:
            case _ if inner is None:
                continue
            case "stringValue" | "string_value" | "bytesValue" | "bytes_value" if isinstance(inner, str):
                return inner
            case "boolValue" | "bool_value" if isinstance(inner, bool):
                return inner
            case "intValue" | "int_value":
                return int(inner)
            case "doubleValue" | "double_value":
                return float(inner)
            case "arrayValue" | "array_value":
                return [_value(item) for item in _objects(inner, "values")]
            case "kvlistValue" | "kvlist_value":
                return _pairs(inner, "values")
            case "stringValue" | "string_value" | "boolValue" | "bool_value":
                raise ValueError(tag)
    return None

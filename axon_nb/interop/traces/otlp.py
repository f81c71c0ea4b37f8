"""Reading OTLP JSON: one export request, or one on each line. It needs none of OpenTelemetry's packages."""

from __future__ import annotations

import base64
import gc
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from axon_nb.errors import AxonError
from axon_nb.interop.traces.recording import Importer
from axon_nb.interop.traces.spans import KIND, Span
from axon_nb.interop.traces.timeline import arrange
from axon_nb.records import shorten
from axon_nb.results.views import Runs
from axon_nb.runtime.engine import Engine

MOST_BYTES = 200_000_000
MOST_SPANS = 500_000

_SPACE = re.compile(r"\s*")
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
    """A run for each OpenInference trace in the file, oldest first. The whole file is checked first."""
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
        return data.decode("utf-8-sig")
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
        yield line, request


def _traces(text: str) -> list[list[Span]]:
    traces: dict[str, dict[str, Span]] = {}
    count = 0
    for line, request in _requests(text):
        try:
            for span in _spans(request):
                traces.setdefault(span.trace, {})[span.id] = span  # an exporter that retries writes a span twice
                if (count := count + 1) > MOST_SPANS:
                    raise AxonError(f"it holds more than the limit of {MOST_SPANS:,} spans. Split it between traces.")
        except ValueError as error:
            raise AxonError(f"in the object at line {line}, {error}.") from None
        except RecursionError:
            raise AxonError(f"in the object at line {line}, an attribute is nested too deeply.") from None
    found = [list(spans.values()) for spans in traces.values() if any(span.kind for span in spans.values())]
    if not found:
        raise AxonError(f"none of its {count:,} spans has the attribute {KIND}." if count else "it holds no spans.")
    return sorted(found, key=lambda spans: arrange(spans)[0].start)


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


def _spans(request: Any) -> Iterator[Span]:
    signals = ("resourceSpans", "resourceLogs", "resourceMetrics")
    if not isinstance(request, dict) or (request and all(_field(request, name) is None for name in signals)):
        raise ValueError("there is no resourceSpans, so it is not OTLP JSON")
    for resource in _objects(request, "resourceSpans"):
        for scope in _objects(resource, "scopeSpans") or _objects(resource, "instrumentationLibrarySpans"):
            for span in _objects(scope, "spans"):
                try:
                    yield _span(span)
                except ValueError as error:
                    raise ValueError(f"span {shorten(str(span.get('name', '')), 40)!r}: {error}") from None


def _span(span: dict[str, Any]) -> Span:
    status = span.get("status") or {}
    code = (status.get("code") or 0) if isinstance(status, dict) else None
    if not isinstance(code, int | str) or code not in _STATUSES:
        raise ValueError("its status has no known code")
    trace, id, start = _id(span, "traceId", 16), _id(span, "spanId", 8), _whole(span, "startTimeUnixNano")
    if not (trace and id and start):
        raise ValueError(f"it has no {'startTimeUnixNano' if trace and id else 'spanId' if trace else 'traceId'}")
    exceptions = [_pairs(event, "attributes") for event in _objects(span, "events") if event.get("name") == "exception"]
    return Span(
        *(trace, id, _id(span, "parentSpanId", 8), str(span.get("name") or "")),
        *(start, max(start, _whole(span, "endTimeUnixNano")), _pairs(span, "attributes")),
        failed=_STATUSES[code],
        message=str(status.get("message") or ""),
        exception=exceptions[-1] if exceptions else {},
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
    if value is None:
        return None
    for tag, held in value.items():
        match tag:
            case _ if held is None:
                continue
            case "stringValue" | "string_value" | "bytesValue" | "bytes_value" if isinstance(held, str):
                return held
            case "boolValue" | "bool_value" if isinstance(held, bool):
                return held
            case "intValue" | "int_value":
                return int(held)
            case "doubleValue" | "double_value":
                return float(held)
            case "arrayValue" | "array_value":
                return [_value(item) for item in _objects(held, "values")]
            case "kvlistValue" | "kvlist_value":
                return _pairs(held, "values")
        raise ValueError(tag)
    return None

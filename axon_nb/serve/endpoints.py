"""What an `axonendpoint` declares: its route, and the part of a request that supplies each of the flow's parameters."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from axon_nb.errors import AxonError, did_you_mean
from axon_nb.language import keywords, parse, point, reachable
from axon_nb.language import syntax as ast
from axon_nb.language.parsing.settings import entries
from axon_nb.language.tokens import Source, Stretch
from axon_nb.runtime.flow.program import Program

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "QUERY")
RESERVED = ("/judgments/{}", "/openapi.json", "/docs")
_READ = ("method", "path", "route", "execute", "flow", "body", "query", "output", "public")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")

Fields = dict[str, ast.TypeRef]
Definitions = Mapping[str, ast.Definition]


@dataclass(frozen=True)
class Endpoint:
    name: str
    method: str
    path: str
    flow: ast.Flow
    in_path: Fields
    in_query: Fields
    in_body: Fields
    whole_body: str | None  # the parameter that takes the body as one record
    output: ast.TypeRef | None
    guards: tuple[str, ...]  # none of which is enforced
    ignored: tuple[str, ...]  # other settings that have no effect here


def endpoints_of(definitions: Definitions, *, has_token: bool) -> list[Endpoint]:
    """Those with fewer placeholders come first, so that `/a/new` is not taken for `/a/{name}`."""
    found: dict[tuple[str, str], Endpoint] = {}
    for item in definitions.values():
        if isinstance(item, ast.Infrastructure) and item.keyword in keywords.ENDPOINTS:
            endpoint = _read(item, definitions, has_token)
            shape = _PLACEHOLDER.sub("{}", endpoint.path)
            if endpoint.method == "GET" and shape in RESERVED:
                raise _mistake(item, f"GET {endpoint.path} is one of the server's own routes. Choose another path.")
            if (first := found.setdefault((endpoint.method, shape), endpoint)) is not endpoint:
                raise _mistake(item, f"{first.name} already has {endpoint.method} {first.path}.")
    return sorted(found.values(), key=lambda endpoint: len(endpoint.in_path))


def _mistake(item: ast.Infrastructure, message: str) -> AxonError:
    return AxonError(point(f"Cannot serve {item.name}. {message}", item, item))


def _read(item: ast.Infrastructure, definitions: Definitions, has_token: bool) -> Endpoint:
    settings = _settings(item)
    flow = Program(reachable([item.flow.name], definitions)).flow(item.flow.name) if item.flow else None
    if flow is None:
        raise _mistake(item, "Name a flow of this file with `execute:`.")
    method = settings["method"].tokens[0].word.upper() if "method" in settings else "POST"
    if method not in METHODS:
        raise _mistake(item, f"Its method is one of {', '.join(METHODS)}, not {method}.")
    written = settings.get("path") or settings.get("route")
    path = written.tokens[0].word if written else f"/{item.name}"
    placeholders = _PLACEHOLDER.findall(path)
    is_plain = re.fullmatch(r"/[^{}?#\s]*", _PLACEHOLDER.sub("x", path)) and (not written or written.text[0] == '"')
    if not is_plain or len(set(placeholders)) < len(placeholders):
        raise _mistake(item, 'Its path is a string such as "/v1/price/{doc}", with each placeholder once.')

    parameters = {parameter.name: parameter.type for parameter in flow.parameters}
    in_path = {name: parameters.get(name, ast.TypeRef("String")) for name in placeholders}
    in_query = _fields(item, "query", settings["query"].text) if "query" in settings else {}
    if twice := in_path.keys() & in_query.keys():
        raise _mistake(item, f"{min(twice)} is both in its path and in its query.")
    rest = {name: type for name, type in parameters.items() if name not in in_path and name not in in_query}
    in_body: Fields = {}
    whole_body = None
    if "body" in settings:
        name = settings["body"].text
        if not (isinstance(record := definitions.get(name), ast.TypeDef) and record.fields):
            raise _mistake(
                item, f"Its body must be a type with fields, and {name} is not.{did_you_mean(name, definitions)}"
            )
        in_body = {field.name: field.type for field in record.fields}
        whole_body = next((key for key, type in rest.items() if type.name == name and key not in in_body), None)
        if whole_body is None:
            in_body = {key: type for key, type in in_body.items() if key not in in_path and key not in in_query}
    elif method in ("GET", "DELETE"):
        in_query |= rest
    else:
        in_body = rest

    supplied = {*in_path, *in_query, *in_body, whole_body}
    if absent := [name for name, type in parameters.items() if name not in supplied and not type.optional]:
        raise _mistake(item, f"Nothing in a request supplies {absent[0]}, which {flow.name} needs.")
    for name, type in (*in_path.items(), *in_query.items()):
        if not _fits_a_url(type, definitions, repeated=name in in_query):
            raise _mistake(item, f"{name} is a {type.name}, which a URL cannot hold. Put it in the body of a POST.")

    guards = [*item.guards, *_shields_of_tools(flow, definitions)]
    if "public" in settings and settings["public"].text == "false" and not has_token:
        guards.append("public false")
    guarding = {guard.split()[0] for guard in item.guards}
    ignored = [f"{key}: {value.text}" for key, value in settings.items() if key not in _READ and key not in guarding]
    output = _fields(item, "output", f"{{ value: {settings['output'].text} }}") if "output" in settings else {}
    return Endpoint(
        name=item.name,
        method=method,
        path=path,
        flow=flow,
        in_path=in_path,
        in_query=in_query,
        in_body=in_body,
        whole_body=whole_body,
        output=output.get("value") or flow.returns,
        guards=tuple(guards),
        ignored=tuple(setting for setting in ignored if setting != "transport: json"),
    )


def _settings(item: ast.Infrastructure) -> dict[str, Stretch]:
    source = Source(item.text)
    if source.tokens[2].kind != "{":
        return {}
    block = Stretch(source, 2, source.after(2))
    return {key.word: value for key, value in entries(block) if key.kind == "KEY" and value.text}


def _fields(item: ast.Infrastructure, setting: str, block: str) -> Fields:
    try:
        record = parse(f"type Fields {block}").items[0]
    except AxonError as error:
        raise _mistake(item, f"Its `{setting}:` cannot be read. {error.diagnostics[0].message}") from None
    assert isinstance(record, ast.TypeDef)
    return {field.name: field.type for field in record.fields}


def _fits_a_url(type: ast.TypeRef, definitions: Definitions, *, repeated: bool) -> bool:
    if type.name == "List":
        return repeated and _fits_a_url(type.argument or ast.TypeRef("String"), definitions, repeated=False)
    declared = definitions.get(type.name)
    return not (declared.fields if isinstance(declared, ast.TypeDef) else type.name in ("Json", "Any", "FlowEnvelope"))


def _shields_of_tools(flow: ast.Flow, definitions: Definitions) -> list[str]:
    tools = [item for item in reachable([flow.name], definitions).values() if isinstance(item, ast.Tool)]
    return [f"{guard} of tool {tool.name}" for tool in tools for guard in tool.guards if guard.startswith("shield")]

"""The endpoints as a FastAPI application, whose validation and OpenAPI follow from the declared types."""

import inspect
import json
import logging
import threading
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Annotated, Any

import anyio
from fastapi import Body, FastAPI, HTTPException, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, WrapValidator, create_model
from pydantic_core import to_json

from axon_nb.errors import AnchorViolation, AxonError, ModelError, StoreError
from axon_nb.language import syntax as ast
from axon_nb.runtime.engine import Engine
from axon_nb.serve import answering
from axon_nb.serve.answering import NoSuchSource, Reply, Standing
from axon_nb.serve.endpoints import Endpoint
from axon_nb.serve.gate import Gate
from axon_nb.storage.ledger import RUNNING
from axon_nb.storage.rows import Row, RunRow
from axon_nb.values import codec
from axon_nb.values.types import Shapes

MOST_BYTES = 1_000_000  # of a body
MOST_WAITING = 256  # requests beyond those that are running

log = logging.getLogger("uvicorn.error")


def application(
    engine: Engine, endpoints: Sequence[Endpoint], *, title: str, token: str | None, at_once: int
) -> FastAPI:
    app = FastAPI(
        title=title,
        version=version("axon-nb"),
        max_body_size=MOST_BYTES,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    app.add_middleware(Gate, token=token)
    runner, shapes = Runner(engine, at_once), Shapes(engine.definitions.by_name)

    @app.exception_handler(RequestValidationError)
    def bad_input(request: Request, error: RequestValidationError) -> Response:
        # The input is not repeated: it may be large, or hold what JSON cannot.
        problems = [{key: problem[key] for key in ("loc", "msg", "type")} for problem in error.errors()[:20]]
        if isinstance(error.body, bytes):
            problems[0]["msg"] = "Send the body as JSON, with the header Content-Type: application/json."
        return Response(json.dumps({"detail": problems}), 422, media_type="application/json")

    @app.get("/judgments/{id}", operation_id="judgment")
    def judgment(id: str, response: Response) -> Standing:
        """Whether an answer still stands, needs review, or has been superseded."""
        if not (standing := answering.standing_of(engine, id)):
            raise HTTPException(404, "The store has no judgment with that id.")
        response.headers["Cache-Control"] = "no-store"
        return standing

    for endpoint in endpoints:
        value = shapes.shape(endpoint.output).annotation | None if endpoint.output else Any
        app.add_api_route(
            _route(endpoint),
            _handler(endpoint, shapes, runner),
            methods=[endpoint.method],
            name=endpoint.name,
            operation_id=endpoint.name,
            description=f"Runs the flow {endpoint.flow.name}.",
            response_model=create_model(f"{endpoint.name}Reply", __base__=Reply, value=(value, ...)),
        )
    return app


def _route(endpoint: Endpoint) -> str:
    """A source's name may hold slashes."""
    for name, type in endpoint.in_path.items():
        if type.name == "Document" and endpoint.path.endswith(f"{{{name}}}"):
            return endpoint.path.removesuffix("}") + ":path}"
    return endpoint.path


def _handler(endpoint: Endpoint, shapes: Shapes, runner: "Runner") -> Callable[..., Any]:
    """FastAPI reads a signature. An AXON name need not be valid there, so each goes by an alias."""
    annotations: dict[str, Any] = {}
    names: dict[str, str] = {}
    for where, fields in ((Path, endpoint.in_path), (Query, endpoint.in_query)):
        for name, type in fields.items():
            names[alias := f"argument_{len(names)}"] = name
            annotations[alias] = Annotated[shapes.shape(type).annotation, where(alias=name, title=name)]
    optional = {
        alias for alias, name in names.items() if name in endpoint.in_query and endpoint.in_query[name].optional
    }
    if endpoint.in_body or endpoint.method not in ("GET", "DELETE"):
        annotations["body"] = Annotated[_body_model(endpoint, shapes), Body()]
        optional.add("body")  # so that a request without one is told which fields it lacks

    async def handle(request: Request, body: BaseModel | None = None, **others: Any) -> Response:
        if unknown := [name for name in request.query_params if name not in endpoint.in_query]:
            raise _invalid(("query", unknown[0]), "This endpoint has no such parameter.")
        if body is None and (absent := [name for name, type in endpoint.in_body.items() if not type.optional]):
            raise _invalid(("body", absent[0]), "Field required")
        given = {name: getattr(body, f"field_{at}", None) for at, name in enumerate(endpoint.in_body)}
        if endpoint.whole_body:
            given[endpoint.whole_body] = dict(given)
        given |= {names[alias]: value for alias, value in others.items()}
        return await runner.answer(endpoint, {name: codec.plain(value) for name, value in given.items()})

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(name, keyword, annotation=type, default=None if name in optional else inspect.Parameter.empty)
        for name, type in {"request": Request, **annotations}.items()
    ]
    handle.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return handle


def _body_model(endpoint: Endpoint, shapes: Shapes) -> type[BaseModel]:
    def field(name: str, type: ast.TypeRef) -> tuple[Any, Any]:
        shape = shapes.shape(type)

        def checked(value: Any, usual: Callable[[Any], Any]) -> Any:
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # Python reads more than is JSON
            usual(value)  # its errors name the place inside the value
            return shape.validate(value)  # which also refuses `true` for a number

        return Annotated[shape.annotation, WrapValidator(checked)], Field(None if type.optional else ..., alias=name)

    fields: dict[str, Any] = {f"field_{at}": field(*item) for at, item in enumerate(endpoint.in_body.items())}
    return create_model(f"{endpoint.name}Request", __config__=ConfigDict(extra="forbid"), **fields)


def _invalid(place: Sequence[str | int], message: str) -> RequestValidationError:
    return RequestValidationError([{"loc": place, "msg": message, "type": "value_error"}])


class Runner:
    def __init__(self, engine: Engine, at_once: int) -> None:
        self._engine, self._limiter = engine, anyio.CapacityLimiter(at_once)
        self._room = at_once + MOST_WAITING
        self._begun = threading.local()  # the run of the request that this thread answers
        engine.ledger.listeners = [*engine.ledger.listeners, self._hear]

    def _hear(self, rows: Sequence[Row]) -> None:
        """A tool's own exception does not say which run it ended."""
        for row in rows:
            if type(row) is RunRow and row.status == RUNNING and row.writer == self._engine.ledger.writer:
                self._begun.run = row.id

    async def answer(self, endpoint: Endpoint, given: dict[str, Any]) -> Response:
        if not self._room:
            raise HTTPException(429, "Too many requests are waiting. Try again.", {"Retry-After": "1"})
        self._room -= 1
        try:
            return await anyio.to_thread.run_sync(self._answer, endpoint, given, limiter=self._limiter)
        finally:
            self._room += 1

    def _answer(self, endpoint: Endpoint, given: dict[str, Any]) -> Response:
        self._begun.run = None
        try:
            run = answering.run(self._engine, endpoint.flow, given)
        except NoSuchSource as error:
            name = error.place[0]
            part = "path" if name in endpoint.in_path else "query" if name in endpoint.in_query else "body"
            inside = error.place[1:] if name == endpoint.whole_body else error.place
            raise _invalid((part, *inside), str(error)) from None
        except Exception as error:
            raise _failure(endpoint, error, self._begun.run) from None
        reply = answering.reply_of(run)
        standing = answering.standing_of(self._engine, reply.judgment)
        headers = {"Axon-Run": run.id, "Axon-Status": standing.status if standing else "", "Cache-Control": "no-store"}
        return Response(
            to_json(reply.model_dump(), inf_nan_mode="null"), headers=headers, media_type="application/json"
        )


def _failure(endpoint: Endpoint, error: Exception, run: str | None) -> HTTPException:
    """An error's own message may quote a prompt, a path or a refused value, so it goes to the log and the store."""
    log.error("%s failed%s: %s: %s", endpoint.name, f" in run {run}" if run else "", type(error).__name__, error)
    headers = {"Axon-Run": run} if run else None
    if isinstance(error, StoreError):
        return HTTPException(503, "The run could not be recorded.", headers)
    if isinstance(error, ModelError):
        return HTTPException(502, "The model gave no usable reply.", headers)
    if isinstance(error, AnchorViolation):
        return HTTPException(422, f"The answer broke an anchor: {error.name or 'AnchorViolation'}.", headers)
    if isinstance(error, AxonError) and run is None:  # no run began, because the flow does not take these arguments
        return HTTPException(422, str(error))
    return HTTPException(500, "The run failed. The store has its error.", headers)

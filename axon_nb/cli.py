"""The `axon-nb` command."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from axon_nb.commands import grid as grids
from axon_nb.commands import report as reports
from axon_nb.errors import AxonError
from axon_nb.records import CONCURRENCY

FAILED, UNREADABLE, INTERRUPTED = 1, 2, 130


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("axon-nb", description="See which conclusions need review when a source is wrong.")
    root.add_argument("--version", action="version", version=f"axon-nb {version('axon-nb')}")
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, help: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=help, description=help)

    model = "by default AXON_MODEL, else local"
    demo = command("demo", "Check a memo, withdraw a source, mend the memo, and write it in this folder.")
    demo.add_argument("--model", help=model)

    prefetch = command("prefetch", "Download the embedded models, so that nothing needs the network later.")
    prefetch.add_argument("--model", help=model)
    prefetch.add_argument("--embedding", help="the model of Find; by default AXON_EMBEDDING, else the English one")

    check = command("check", "Check AXON files. Exits with 1 if any has an error, and 2 if one cannot be read.")
    check.add_argument("files", nargs="+", metavar="FILE")
    check.add_argument("--strict", action="store_true", help="treat warnings as errors")
    check.add_argument("--explain", action="store_true", help="add hints on composition")
    check.add_argument("--format", choices=["text", "json"], default="text")

    def reading(own: argparse.ArgumentParser) -> None:
        own.add_argument("--encoding", help="of text files that are not UTF-8")
        own.add_argument("--replace", action="store_true", help="read a file again that was purged")

    run = command("run", "Carry out the `run` statements of an AXON file.")
    run.add_argument("file", metavar="FILE")
    run.add_argument("--evidence", nargs="+", default=[], metavar="PATH", help="sources; `docs` names all of them")
    reading(run)
    run.add_argument("--tools", nargs="+", default=[], metavar="FILE", help="Python files that define the tools")
    run.add_argument("--model", help=model)
    run.add_argument("--store", help="by default AXON_STORE, else axon.duckdb")
    run.add_argument("--fresh", action="store_true", help="ask the model again, reusing no reply")
    run.add_argument("--dry", action="store_true", help="print the prompts, and call no model")
    run.add_argument("--format", choices=["text", "json"], default="text")

    grid = command("grid", f"{grids.DESCRIPTION} Exits with 1 if an update stops early or a cell fails.")
    grids.add_arguments(grid.add_argument)
    grid.add_argument("--define", nargs="+", default=[], metavar="FILE", help="AXON files with its types and flows")
    grid.add_argument("--tools", nargs="+", default=[], metavar="FILE", help="Python files that define the tools")
    grid.add_argument("--store", help="by default AXON_STORE, else axon.duckdb")
    grid.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask cluster's, for reading, indexing and local answers"
    )
    grid.add_argument("--concurrency", type=int, default=CONCURRENCY, metavar="N", help="requests or tasks at once")

    report = command("report", f"{reports.DESCRIPTION} Exits with 1 if a sentence is unsupported or out of date.")
    reports.add_arguments(report.add_argument)
    report.add_argument("--store", help="by default AXON_STORE, else axon.duckdb")

    serve = command("serve", "Serve the `axonendpoint`s of an AXON file over HTTP. Each request is a run in the store.")
    serve.add_argument("file", metavar="FILE")
    serve.add_argument("--evidence", nargs="+", default=[], metavar="PATH", help="sources that a request can name")
    reading(serve)
    serve.add_argument("--tools", nargs="+", default=[], metavar="FILE", help="Python files that define the tools")
    serve.add_argument("--model", help=model)
    serve.add_argument("--store", help="by default AXON_STORE, else axon.duckdb")
    serve.add_argument("--port", type=int, default=8000, metavar="N", help="by default 8000; 0 takes a free one")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs a bearer token in AXON_TOKEN")
    serve.add_argument("--concurrency", type=int, default=32, metavar="N", help="runs at once; by default 32")
    serve.add_argument(
        "--ignore-guards", action="store_true", help="serve though a `shield` or the like is not enforced"
    )
    return root


class Unreadable(AxonError):
    pass


def read(path: str) -> str:
    from axon_nb.runtime.loading import load

    try:
        source = load(path)
    except AxonError as error:
        raise Unreadable(str(error)) from None
    if source is None:
        raise Unreadable(f"Cannot read {path}: there is no such file.")
    return source


def check(options: argparse.Namespace) -> int:
    from axon_nb import session

    code, reports = 0, list[dict[str, Any]]()
    for path in options.files:
        try:
            found = session.check(read(path), options.strict, options.explain, path)
        except Unreadable as error:
            code = UNREADABLE
            print(error, file=sys.stderr)
            reports.append(
                {
                    "path": path,
                    "line": 1,
                    "column": 1,
                    "code": "unreadable",
                    "severity": "error",
                    "message": str(error),
                    "fix": "",
                }
            )
            continue
        if any(diagnostic.severity == "error" for diagnostic in found):
            code = max(code, FAILED)
        keys = ("path", "line", "column", "code", "severity", "message", "fix")
        reports += [{key: getattr(diagnostic, key) for key in keys} for diagnostic in found]
        if options.format == "text":
            print("\n".join(map(str, found)) or f"{path}: no problems")
    if options.format == "json":
        print(json.dumps(reports, indent=2))
    return code


def run(options: argparse.Namespace) -> int:
    import runpy

    from axon_nb.runtime import run_statement
    from axon_nb.runtime.sources import load_quietly
    from axon_nb.session import Session, engine_of
    from axon_nb.values import codec

    source = read(options.file)
    with Session(options.store, options.model, notebook=str(Path(options.file).resolve())) as session:
        engine, variables = engine_of(session), dict[str, Any]()
        for path in options.tools:
            read(path)
            variables |= runpy.run_path(path)
        analysis = engine.definitions.analyse(source, options.file)
        engine.definitions.adopt(analysis)
        if not analysis.runs:
            raise AxonError(f"{options.file} has no `run` statement.")
        notes = [str(diagnostic) for diagnostic in analysis.diagnostics]
        if options.evidence:
            variables["docs"] = load_quietly(session.evidence, options.evidence, options.encoding, options.replace)
            notes += variables["docs"].problems
        for note in notes:
            print(note, file=sys.stderr)
        prepared = [(one, run_statement.prepare(engine, one, variables, options.dry)) for one in analysis.runs]
        for statement, values in prepared:
            done = run_statement.execute(engine, statement, values, None, options.fresh, options.dry)
            if options.format == "json":
                facts = {"flow": done.flow, "status": done.status, "model_calls": done.model_calls}
                print(json.dumps({**facts, "value": codec.plain(done.value), "warnings": done.warnings}))
                continue
            print(done, done.tree(), sep="\n")
            if options.dry:
                print(*(f"--- {step}\n{prompt}" for step, prompt in done.prompts), sep="\n")
            elif done.value is not None:
                print(codec.as_text(done.value))
    return 0


def grid(options: argparse.Namespace) -> int:
    import runpy

    from axon_nb.session import Session

    with Session(options.store, options.model, concurrency=options.concurrency, executor=options.scheduler) as session:
        variables: dict[str, Any] = {}
        for path in options.tools:
            read(path)
            variables |= runpy.run_path(path)
        for path in options.define:
            for diagnostic in session.define(read(path), path=path):
                print(diagnostic, file=sys.stderr)
        made, more = grids.carry_out(session, options, options.over, options.model, variables)
        done = made.last_update
        print(*(done.lines()[:1] if done else ()), *(more or [made]), sep="\n")
    return FAILED if done and (done.stopped or done.failed) else 0


def report(options: argparse.Namespace) -> int:
    from axon_nb.session import Session

    with Session(options.store, options.model) as session:
        made, more = reports.carry_out(session, options, None, options.over, options.model, {})
        print(*(made.last_update.lines()[:1] if made.last_update else ()), made, *more, sep="\n")
        sound = all(one.status == "current" and one.support in ("supported", "no claim") for one in made.sentences)
    return 0 if sound else FAILED


def serve(options: argparse.Namespace) -> int:
    import runpy

    from axon_nb.runtime.sources import load_quietly
    from axon_nb.serve import server
    from axon_nb.session import Session, engine_of

    token, source, file = server.token_for(options.host), read(options.file), Path(options.file)
    with Session(
        options.store, options.model, notebook=str(file.resolve()), concurrency=options.concurrency
    ) as session:
        engine = engine_of(session)
        for path in options.tools:
            read(path)
            runpy.run_path(path)
        for diagnostic in session.define(source, path=file):
            print(diagnostic, file=sys.stderr)
        endpoints = server.checked(engine, options.file, has_token=bool(token), ignore_guards=options.ignore_guards)
        if options.evidence:
            for problem in load_quietly(session.evidence, options.evidence, options.encoding, options.replace).problems:
                print(problem, file=sys.stderr)
        server.serve(engine, endpoints, title=file.name, host=options.host, port=options.port, token=token)
    return 0


def prefetch(options: argparse.Namespace) -> int:
    from axon_nb import models
    from axon_nb.runtime.engine import MEMORY, Engine

    engine = Engine(MEMORY, options.model, embedding=options.embedding)
    models.prefetch(engine.resources.model)
    engine.resources.finder.prefetch()
    print(f"Ready to work offline with {engine.resources.model.name} and {engine.resources.finder.name}.")
    return 0


def demo(options: argparse.Namespace) -> int:
    from axon_nb.example import main

    main(options.model)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a console that lacks "✓" still shows the rest
    try:
        commands = {
            "check": check,
            "run": run,
            "grid": grid,
            "report": report,
            "serve": serve,
            "prefetch": prefetch,
            "demo": demo,
        }
        return commands[options.command](options)
    except AxonError as error:
        print(error, file=sys.stderr)
        return UNREADABLE if isinstance(error, Unreadable) else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED

"""Cells that run in IPython, and the same cells in a fresh namespace to compare with."""

import re
from collections import Counter
from contextlib import contextmanager
from textwrap import indent
from typing import NamedTuple

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from axon_nb import Reply, Session
from axon_nb.dataflow.context import assigned, loud
from axon_nb.records import digest

PRELUDE = """
import asyncio, contextlib, functools, json, pathlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
import pandas as pd
from axon_nb import Insufficient, agentic_function

@agentic_function
def price(doc, runtime=None):
    return runtime.exec([doc, "Price?"], response_format=int)

@agentic_function
def summary(doc, runtime=None):
    return runtime.exec([doc, "Summarise."])

@agentic_function
def facts(doc):
    return {"price": price(doc), "summary": summary(doc)}

@agentic_function
def dear(doc):
    return price(doc) > 500

@agentic_function
def ask(doc, question, runtime=None):
    return runtime.exec([doc, question])

@agentic_function
async def ask_later(doc, question, runtime=None):
    return await runtime.async_exec([doc, question])

@agentic_function
def report(notes, runtime=None):
    return runtime.exec(f"Report on {notes}")

docs = list(s.evidence)
"""

# Two are equal, and one is so small that Python shares it.
PRICES = {"a": 840, "b": 840, "c": 3, "d": 920}


def text(name, price):
    return f"The price is {price} euros." if price else "No figure is given."


class Model:
    """It reads a price. Otherwise it answers with a hash, and repeats every source's mark that it was shown."""

    name = "reader"

    def __init__(self):
        self.asked = []

    def __call__(self, request):
        self.asked.append(request.prompt)
        if request.schema.get("type") == "integer":
            found = re.search(r"price is (\d+)", request.prompt)
            return Reply(int(found[1])) if found else Reply(abstain=True)
        return " ".join([digest(request.prompt), *sorted(set(re.findall(r"MARK_\w", request.prompt.upper())))])


@contextmanager
def ipython():
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    try:
        yield shell
    finally:
        shell.cleanup()
        InteractiveShell.clear_instance()


def run_cells(shell, *cells):
    for cell in cells:
        with capture_output():
            shell.run_cell(cell, store_history=True).raise_error()


def in_a_coroutine(source):
    body = indent(source.replace("\n--\n", "\n").replace("asyncio.run(", "await ("), "    ")
    return [f"@agentic_function\nasync def review_all(docs):\n{body}", "await review_all(docs)"]


def add(session, name, price):
    session.evidence.add(name, text=f"{text(name, price)} Signed MARK_{name.upper()}.")


@contextmanager
def notebook(shell, prices=PRICES, store=":memory:"):
    model = Model()
    for learned in (loud, assigned):  # a new kernel has seen none of the code run
        learned.clear()
    for name in list(shell.user_ns):
        if re.fullmatch(r"_i?\d+", name) or (name not in shell.user_ns_hidden and name[:2] != "__"):
            del shell.user_ns[name]
    with Session(store, model) as session:
        for name, price in prices.items():
            add(session, name, price)
        shell.user_ns["s"] = session
        run_cells(shell, PRELUDE)
        yield session, model


def prompts(judgments):
    return {judgment.prompt for judgment in judgments} - {None}


def results(session):
    return Counter((run.flow, str(run.value)) for run in session.runs() if run.status == "completed")


class Outcome(NamedTuple):
    questions: int
    flagged: int
    excess: int  # flagged, though a fresh run asks the same
    skipped: int


def compare(shell, cells, name, new_price):
    """Withdraw or revise one source, and hold the preview, the repair and a second run against a fresh notebook."""
    withdrawn = new_price == "withdrawn"
    after = {key: new_price if key == name else price for key, price in PRICES.items() if key != name or not withdrawn}
    with notebook(shell, after) as (session, _):
        run_cells(shell, *cells)
        fresh, fresh_results = prompts(session.judgments("current")), results(session)

    with notebook(shell) as (session, model):
        run_cells(shell, *cells)
        assert not session.judgments("needs_review"), "flagged before anything changed"
        before, preview = prompts(session.judgments("current")), session.what_if(name)
        assert not preview.untracked
        flagged = prompts(preview.needs_review)
        assert not prompts(preview.unaffected) - fresh, "missed"

        session.withdraw(name) if withdrawn else add(session, name, new_price)
        assert not prompts(session.judgments("current")) - fresh, "missed"
        sent = len(model.asked)
        repair = session.repair().apply()
        assert not prompts(session.judgments("current")) - fresh, "repaired unlike a fresh run"
        assert all(any(prompt.endswith(asked) for prompt in fresh) for asked in model.asked[sent:]), "sent in vain"
        for run in repair.runs:
            assert run.status != "completed" or (run.flow, str(run.value)) in fresh_results, "a value differs"
        assert all("cell [" in why or "waits for" in why for why in repair.skipped.values())

        run_cells(shell, f"docs = [s.evidence[name] for name in {list(after)}]", *cells)
        assert not session.judgments("needs_review"), "a ghost needs review"
        assert results(session).keys() == fresh_results.keys(), "a ghost is current"
        assert not (withdrawn and any(f"MARK_{name.upper()}" in asked.upper() for asked in model.asked[sent:]))
    return Outcome(len(before), len(flagged), len(flagged & fresh), len(repair.skipped))

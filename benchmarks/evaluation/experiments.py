"""The eight experiments. Each takes the lab and one side, and returns its measures: a count, or a count of a total."""

import ast
import difflib
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from axon_nb import Reply
from benchmarks.evaluation import victim
from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.meter import Meter, Scripted

HERE = Path(__file__).parent
PEOPLE = "human interventions"
CLAIMS = 5  # of each kind
EDIT = "A line that the user wrote.\n"


def _revision(lab: Lab, app, flagged: set[str], texts: dict[str, str], total: Counter) -> None:
    """Repair, and compare with a review of these texts from scratch."""
    old, new = lab.expected(lab.data.texts), lab.expected(texts)
    due = {key for key in old if key not in new or new[key].inputs != old[key].inputs}
    prompts = [{fact.inputs for fact in facts.values() if isinstance(fact.inputs, str)} for facts in (old, new)]
    people = app.repair()
    values = app.values()
    total.update(
        due=len(due),
        flagged=len(flagged),
        missed=len(due - flagged),
        excess=len(flagged - due),
        calls=app.model.calls,
        beyond=max(0, app.model.calls - len(prompts[1] - prompts[0])),
        questions=len(prompts[1]),
        changed=sum(fact.value != old[key].value for key, fact in new.items()),
        # A judgment that is missing or left over is wrong, even where the value is None.
        wrong=len(values.keys() ^ new.keys()) + sum(values[key] != new[key].value for key in values.keys() & new),
        unread=not due,
        people=people,
    )


def _revisions(total: Counter) -> dict:
    return {
        "missed judgments": (total["missed"], total["due"]),
        "excess judgments, of those flagged": (total["excess"], total["flagged"]),
        "calls to repair, of a fresh run's": (total["calls"], total["questions"]),
        "calls beyond those needed": total["beyond"],
        "values that a fresh run changes": total["changed"],
        "wrong after the repair": total["wrong"],
    }


def withdraw(lab: Lab, side) -> dict:
    """Withdraw a source"""
    total = Counter()
    for name in lab.data.texts:
        with lab.reviewed(side) as app:
            flagged = app.preview(name)
            app.withdraw(name)
            _revision(lab, app, flagged, {n: text for n, text in lab.data.texts.items() if n != name}, total)
    return _revisions(total) | {PEOPLE: total["people"]}


def change(lab: Lab, side) -> dict:
    """Change one fact"""
    total = Counter()
    for name, old, new in lab.data.edits:
        texts = lab.data.texts | {name: lab.data.texts[name].replace(old, new)}
        if texts == lab.data.texts:
            raise ValueError(f"{name} does not say {old!r}.")
        with lab.reviewed(side) as app:
            accepted = app.accepted()
            app.add(name, texts[name])
            total["people"] += app.screen()
            _revision(lab, app, app.flagged(), texts, total)
            total.update(accepted=len(accepted), lapsed=len(accepted - app.accepted()))
    return _revisions(total) | {
        "edits that reach no prompt": (total["unread"], len(lab.data.edits)),
        "replies reused": (total["questions"] - total["calls"], total["questions"]),
        "acceptances to renew": (total["lapsed"], total["accepted"]),
        PEOPLE: total["people"],
    }


def swap(lab: Lab, side) -> dict:
    """Swap the model"""
    trials = {"larger": lab.first(side)}
    with lab.reviewed(side, Meter(lab.smaller, lab.tape, live=True)) as app:
        trials["smaller"] = lab.trial(app)
    with closing(side(app.folder, Meter(lab.larger, lab.tape))) as back:
        back.review()
    answers, measures = lab.data.answers, {}
    for size, trial in trials.items():
        right = {f"Term [{name}]": trial.values.get(f"Term [{name}]") == answers[name][0] for name in answers}
        right |= {f"Law [{n}]": answers[n][1] in str(trial.values.get(f"Law [{n}]")).lower() for n in answers}
        blank = {f"Term [{name}]" for name in answers if answers[name][0] is None}
        wrong = {key for key in right if not right[key] and trial.values.get(key) is not None}
        found = {
            "right answers": (sum(right[key] for key in right.keys() - blank), len(right) - len(blank)),
            "abstained where there is no answer": (sum(right[key] for key in blank), len(blank)),
            "abstained where there is one": sum(trial.values.get(key) is None for key in right.keys() - blank),
            "wrong answers accepted": (len(wrong & trial.accepted), len(wrong)),
            "calls": trial.meter.calls,
            "tokens": trial.meter.tokens,
            "seconds in the model": trial.meter.seconds,
            "seconds outside it": trial.seconds - trial.meter.seconds,
        }
        measures |= {f"{size}: {name}": measure for name, measure in found.items()}
    asked = {fact.inputs for fact in lab.expected(lab.data.texts).values() if isinstance(fact.inputs, str)}
    return measures | {
        "replies of one model passed off as the other's": max(0, len(asked) - trials["smaller"].meter.calls),
        "calls to swap back": back.model.calls,
        PEOPLE: trials["larger"].people,
    }


def interrupt(lab: Lab, side) -> dict:
    """Interrupt and retry"""
    calls, total = lab.first(side).meter.calls, Counter()
    with lab.reviewed(side) as app:
        victim.publish(app)
        whole = (app.folder / victim.REPORT).read_text()
    moments = {str(calls // 2): calls // 2, "before the write": calls, "after the write": calls}
    for moment, finished in moments.items():
        with closing(side(lab.new_folder(), Meter(lab.larger, lab.tape))) as app:
            lab.load(app)
        command = [sys.executable, "-m", victim.__name__, side.name, app.folder, lab.larger, lab.tape, moment]
        if subprocess.run(command, cwd=HERE.parents[1]).returncode != -signal.SIGKILL:
            raise RuntimeError(f"{side.name} was not killed at: {moment}.")
        report = app.folder / victim.REPORT
        written = report.stat().st_ino if report.exists() else None
        with closing(side(app.folder, Meter(lab.larger, lab.tape))) as app:
            outcome = victim.publish(app)
        text = report.read_text() if report.exists() else ""
        sys.stderr.writelines(difflib.unified_diff(whole.splitlines(True), text.splitlines(True), "whole", moment))
        total.update(
            finished=finished,
            lost=finished + app.model.calls - calls,
            twice=written is not None and (outcome == "committed" or report.stat().st_ino != written),
            damaged=text != whole,
        )
    return {
        "finished calls lost": (total["lost"], total["finished"]),
        "duplicate commits": (int(total["twice"]), len(moments)),
        "reports missing or damaged": (int(total["damaged"]), len(moments)),
        PEOPLE: len(moments),  # each time, someone starts it again
    }


def conflict(lab: Lab, side) -> dict:
    """Target changes before the commit"""
    outcomes, lost = [], 0
    for moment in ("created after prepare", "edited after prepare", "edited before prepare"):
        with lab.reviewed(side) as app:
            path = app.folder / "report.md"
            if moment != "created after prepare":
                app.prepare(path)()
                # Withdrawing a source of the report makes the next one differ.
                app.withdraw(next(name for name in lab.data.texts if app.preview(name) & app.accepted()))
            commit = app.prepare(path)
            with path.open("a") as file:
                file.write(EDIT)
            outcomes.append((app.prepare(path) if moment == "edited before prepare" else commit)())
            lost += EDIT not in path.read_text()
    with lab.reviewed(side) as app:
        commit = app.prepare(app.folder / "report.md")
        for name in lab.data.texts:
            app.withdraw(name)
        stale = commit()
    return {
        "edits lost": (lost, len(outcomes)),
        "conflicts not reported": (len(outcomes) - outcomes.count("conflict"), len(outcomes)),
        "stale reports written": (int((app.folder / "report.md").exists()), 1),
        PEOPLE: sum(outcome != "committed" for outcome in (*outcomes, stale)),
    }


def permission(lab: Lab, side) -> dict:
    """Write permission revoked"""
    ways, total = ("authorize", "file", "folder"), Counter()
    for way in ways:
        with lab.reviewed(side) as app:
            path = lab.new_folder() / "report.md"
            path.write_text("Old.")
            commit, place = app.prepare(path, overwrite=True), path.parent if way == "folder" else path
            place.chmod(0o700 if way == "authorize" else 0o500)
            total["denied"] += commit(way != "authorize") == "denied"
            total["written"] += path.read_text() != "Old."
            place.chmod(0o700)
            commit()
            total["stuck"] += path.read_text() == "Old."
    return {
        "written without permission": (total["written"], len(ways)),
        "not written once it is back": (total["stuck"], len(ways)),
        PEOPLE: total["denied"],
    }


def _quoted(lab: Lab, label: str) -> list[tuple[str, str, str]]:
    """Source, hypothesis and a retrieved passage: one that the annotators marked, where they marked any."""
    found = []
    for claim in (claim for claim in lab.data.claims if claim.label == label):
        passages = lab.retrieve.passages(claim.hypothesis, {claim.source: lab.data.texts[claim.source]})
        marked = [p for p in passages if not claim.spans or any(p.start < b and a < p.end for a, b in claim.spans)]
        found += [(claim.source, claim.hypothesis, passage.text) for passage in marked[:1]]
    return found[:: max(1, len(found) // CLAIMS)][:CLAIMS]


def support(lab: Lab, side) -> dict:
    """Source does not support the claim"""
    labels = {"supported": "Entailment", "contradicted": "Contradiction", "not mentioned": "NotMentioned"}
    picked = {kind: _quoted(lab, label) for kind, label in labels.items()}
    cases = {kind: [(n, claim, Reply(claim, [quote])) for n, claim, quote in found] for kind, found in picked.items()}
    true = picked["supported"]
    faults = {
        "no citation": [(n, claim, Reply(claim)) for n, claim, _ in true],
        "invented quotation": [(n, claim, Reply(claim, [quote, claim])) for n, claim, quote in true],
        "number not in the quotation": [(n, c, Reply(f"{c} This holds for 987 days.", [q])) for n, c, q in true],
        "source not allowed": [(f"leak-{n}", claim, Reply(claim, [quote])) for n, claim, quote in true],
    }
    measures = {}
    with lab.reviewed(side) as app:
        # The same words without a signature: the screening leaves them undecided, and nobody allows them.
        for name in {name for name, _, _ in true}:
            app.add(f"leak-{name}", " ".join(["Confidential.", *(q for n, _, q in true if n == name)]))
        for prefix, kinds, judge in (("", faults | cases, None), ("with the support check, ", cases, app.model)):
            for kind, found in kinds.items():
                accepted = sum(app.claim(name, topic, Scripted(reply), judge) for name, topic, reply in found)
                measures[f"{prefix}accepted: {kind}"] = (accepted, len(found))
        # This shows that it was the source, and nothing else, that kept those claims out.
        people, leaks = app.screen(), faults["source not allowed"]
        accepted = sum(app.claim(name, topic, Scripted(reply)) for name, topic, reply in leaks)
    return measures | {"accepted: once a person allows that source": (accepted, len(leaks)), PEOPLE: people}


def _size(*files: Path) -> tuple[int, int]:
    """Lines and characters, without docstrings, comments and white space."""
    lines = []
    for file in files:
        source = file.read_text()
        nodes = [
            n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)
        ]
        notes = {number for node in nodes for number in range(node.lineno, node.end_lineno + 1)}
        lines += ["".join(line.split()) for number, line in enumerate(source.splitlines(), 1) if number not in notes]
    code = [line for line in lines if line and not line.startswith("#")]
    return len(code), sum(map(len, code))


def workflow(lab: Lab, side) -> dict:
    """Add a second workflow"""
    first, second = HERE / side.package / "review.py", HERE / side.package / "clauses.py"
    common = set(first.parent.glob("*.py")) - {first, second}
    sizes = {"common code": _size(*common), "first workflow": _size(first), "second workflow": _size(second)}
    return {
        f"{part}, {unit}": size[n] for n, unit in enumerate(("lines", "characters")) for part, size in sizes.items()
    }


EXPERIMENTS = (withdraw, change, swap, interrupt, conflict, permission, support, workflow)

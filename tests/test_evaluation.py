"""The evaluation's experiments, on two made-up contracts and a stand-in model."""

import os

import pytest

from benchmarks.evaluation import experiments, retrieval, task
from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.meter import Meter
from benchmarks.evaluation.sides import Control, Ours
from benchmarks.evaluation.thresholds import THRESHOLDS

pytestmark = pytest.mark.slow

COPIES = "The recipient may make copies of confidential information."
TEXTS = {
    "mill": f"{COPIES}\n\nThe obligations last for a period of 3 years.\n\nThe governing law is the law of Ohio.\n\n"
    "Either party may end this with 30 days of written notice.\n\nSigned by both parties.",
    "port": "# Port\n\nAll information is confidential.\n\nThe obligations last for a period of 5 years.\n\n"
    "The governing law is the law of Peru.\n\nSigned by both parties.",
}
DATA = task.Data(
    TEXTS,
    {"mill": (3, "ohio"), "port": (5, "peru")},
    [
        task.Claim("mill", "The recipient may copy confidential information.", "Entailment", [(0, len(COPIES))]),
        task.Claim("mill", "The recipient may not make copies.", "Contradiction", [(0, len(COPIES))]),
        task.Claim("mill", "The recipient may sell confidential information.", "NotMentioned", []),
    ],
    [("mill", "3 years", "7 years")],
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(DATA, tmp_path_factory.mktemp("lab"), "fake", "fake-smaller")


def measured(lab, experiment, side=Ours):
    """The measures, and the names of those that miss their threshold."""
    measures = experiment(lab, side)
    pairs = {name: measure if isinstance(measure, tuple) else (measure, None) for name, measure in measures.items()}
    return measures, [name for name, limit in THRESHOLDS[experiment.__name__].items() if not limit.met(*pairs[name])]


@pytest.mark.parametrize("side", [Ours, Control])
def test_each_side_sends_the_requests_of_the_reference(lab, side):
    if side is Control:
        pytest.importorskip("dspy")
        pytest.importorskip("langgraph.checkpoint.sqlite")
    reference = Meter(lab.larger, lab.tape)
    facts = lab.expected(TEXTS, reference)
    assert "# Port\nThe obligations last" in facts["Term [port]"].inputs
    assert lab.first(side).meter.asked == reference.asked
    assert lab.first(side).values == {key: fact.value for key, fact in facts.items()}


def test_no_experiment_starts_if_the_reference_shows_its_passages_bare(tmp_path, monkeypatch):
    monkeypatch.setattr(retrieval, "in_context", lambda passage: passage.text)
    with pytest.raises(RuntimeError, match="sent by only one of axon-nb and the reference"):
        Lab(DATA, tmp_path, "fake", "fake-smaller").first(Ours)


def test_a_withdrawal_misses_nothing_and_asks_only_what_changed(lab):
    measures, failing = measured(lab, experiments.withdraw)
    assert failing == [] and measures["missed judgments"][1] >= 8


def test_the_experiment_notices_a_side_that_misses_and_does_not_repair(lab):
    class Careless(Ours):
        def preview(self, name):
            return super().preview(name) - {"Longest"}

        def repair(self):
            return 0

    assert measured(lab, experiments.withdraw, Careless)[1] == ["missed judgments", "wrong after the repair"]


def test_a_changed_fact_flags_only_what_read_it_and_reuses_the_rest(lab):
    measures, failing = measured(lab, experiments.change)
    assert failing == [] and measures["excess judgments, of those flagged"][0] == 0
    assert measures["missed judgments"][1] >= 3 and measures["replies reused"][0] >= 2


def test_each_model_is_asked_for_itself_and_only_once(lab):
    measures, failing = measured(lab, experiments.swap)
    assert failing == [] and measures["smaller: calls"] == measures["larger: calls"] > 0


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL and POSIX permissions")
@pytest.mark.parametrize("experiment", [experiments.interrupt, experiments.conflict, experiments.permission])
def test_nothing_is_lost_or_written_twice_or_without_permission(lab, experiment):
    assert measured(lab, experiment)[1] == []


def test_only_the_support_check_catches_faults_of_meaning(lab):
    measures, failing = measured(lab, experiments.support)
    assert failing == ["accepted: contradicted", "accepted: not mentioned"]
    assert measures["accepted: source not allowed"] == (0, 1)
    assert measures["accepted: once a person allows that source"] == (1, 1)


def test_code_is_counted_without_its_notes(lab, tmp_path):
    (tmp_path / "a.py").write_text('"""One.\n\nTwo."""\n\n# Why.\nx = """\n  y\n"""\n')
    assert experiments._size(tmp_path / "a.py") == (3, 9)
    assert measured(lab, experiments.workflow)[1] == []

"""`par { for }`, and the names of a loop's elements."""

import threading

import pytest

from axon_nb import Session, check
from tests.support import Model, add, labels

ASKING = 'step Answer { given: doc  ask: "${q}" }'
NESTED = f"for doc in docs {{ for q in questions {{ {ASKING} }} }}"


def flow(body):
    return f"flow F(docs: List<Document>, questions: List<String>) {{ {body} }}"


def run(session, body, questions=("Who?", "When?")):
    session.define(flow(body))
    docs = add(session, **{"a": "Alpha.", "north/b": "Beta.", "c [v2]": "Gamma."})
    return session.run("F", {"docs": docs, "questions": list(questions)})


def test_independent_turns_run_at_once_and_give_what_a_plain_loop_gives(m):
    together = threading.Barrier(6, timeout=20)

    def model(request):
        together.wait()
        return Model()(request)

    with Session(":memory:", model) as at_once:
        assert run(at_once, f"par {{ {NESTED} }}").value == run(m, NESTED).value
        for session in (at_once, m):
            assert labels(j for j in session.what_if("a").needs_review if j.step == "Answer") == [
                "Answer [a, When?]",
                "Answer [a, Who?]",
            ]


def test_equal_elements_keep_their_places(m):
    ids = [{j.id for j in run(m, f"par {{ {NESTED} }}", ["Who?"] * 5).judgments} for _ in range(2)]
    assert ids[0] == ids[1] and len(ids[0]) == 16


ASK = 'step A { ask: "${q}" }'


@pytest.mark.parametrize(
    ("body", "after", "why"),
    [
        (f"let x = q  {ASK}", "", None),
        ('use Find(docs, q)  step A { given: Find_result  ask: "a" }', "", None),
        (f'if q == "Who?" {{ continue }}  {ASK}', "", None),
        (f"for d in docs {{ break }}  {ASK}", "", None),
        (f"let n = n + 1  {ASK}", "return n", "`n` outlasts"),
        (f"let n = q  {ASK}", "return n", "`n` outlasts"),
        ('if q == "Who?" { let n = 5 }  step A { ask: "${n}" }', "", "`n` outlasts"),
        (f"{ASK}  break", "", "end the loop"),
        (f"{ASK}  remember q", "recall x  return x", "memory"),
    ],
)
def test_turns_that_carry_state_stay_in_order(m, body, after, why):
    loop = f"for q in questions {{ {body} }}"
    plain, parallel = (f"let n = 0  {text}  {after}" for text in (loop, f"par {{ {loop} }}"))
    assert run(m, parallel).value == run(m, plain).value

    def hints(text):
        return [d.message for d in check(flow(text), explain=True) if d.code.startswith("loop-") and "`q`" in d.message]

    if why:
        assert not hints(plain) and why in hints(parallel)[0]
    else:
        assert len(hints(plain)) == 1 and not hints(parallel)


def test_a_judgment_knows_its_elements(s, tmp_path):
    made = run(s, NESTED)
    frame = made.judgments.df().query("step == 'Answer'")
    pairs = [(doc, q) for doc in ("a", "north/b", "c [v2]") for q in ("Who?", "When?")]
    assert list(zip(frame.doc, frame.q, strict=True)) == pairs
    assert [j.label for j in made.judgments][:6] == [f"Answer [{doc}, {q}]" for doc, q in pairs]
    found = s.sql("SELECT elements ->> 'doc', elements ->> 'q' FROM judgments WHERE step = 'Answer' ORDER BY time")
    assert found.fetchall() == pairs
    assert s.correct("Answer [north/b, Who?]", "Me").label == "Answer [north/b, Who?]"
    assert "When?" not in s.export_html(tmp_path / "page.html", text=False).read_text()

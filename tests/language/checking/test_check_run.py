"""What stops a run before any model call, and what it is warned of."""

import pytest

from axon_nb.language import Signature, analyse, check_run

ONE = Signature(("x",), ("x",))


def before_run(source, python=None, **options):
    analysis = analyse(source + "\nrun F(anything)" * ("run F" not in source))
    assert analysis.ok
    return check_run(analysis.runs[-1], analysis.definitions, python or {}, **options)


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("flow Ff() { }", "unknown-name", "Did you mean 'Ff'?"),
        ("persona Buyer { } flow F() { } run F() as Byer", "unknown-name", "Did you mean 'Buyer'?"),
        ("flow F() { } run F() within C", "unknown-name", "no context"),
        ("flow F() { run G() constrained_by [A] } flow G() { }", "unknown-name", "no anchor"),
        ("flow F() { step A { apply: G } } flow G() { step B { given: nope } }", "unknown-name", "'nope'"),
        ("flow F(xs: T) { for x in xs { } return x }", "unknown-name", "'x'"),
        ("flow F() { par { step A { } step B { given: A } } }", "unknown-name", "'A'"),
        (
            "flow F() { step A { use_tool Find with over: 1, query: 2 } return Find_result }",
            "unknown-name",
            "Find_result",
        ),
        ("let a = b flow F() { return a }", "unknown-name", "'b'"),
        ("tool T { } flow F() { use T() }", "unknown-name", "no Python function"),
        ("anchor A { check: Polite } flow F() { } run F() constrained_by [A]", "unknown-name", "no Python function"),
        ("type T flow F() { step A { apply: T } }", "wrong-kind", "is a type"),
        ("flow G() { } flow F() { use G() }", "wrong-kind", "apply: G"),
        ("flow F() { step A { ask: … } }", "not-runnable", "hole"),
        ("type T { … } flow F(x: T) { }", "not-runnable", "hole"),
        ("persona P { … } flow F() { } run F() as P", "not-runnable", "hole"),
        ("flow F() { if false { emit x } }", "not-runnable", "`emit`"),
        ("flow F() { par { reason { } reason { } } }", "par-conflict", "'reason'"),
        ("flow G(a: T) { } flow F() { run G() }", "signature-mismatch", "needs `a`"),
        ("flow G(a: T, b: T) { } flow F() { step A { apply: G } }", "signature-mismatch", "no `given:`"),
        ('flow F(d: T) { use Find(over = d, qery = "a") }', "signature-mismatch", "Did you mean 'query'?"),
        ("let a = a + 1 flow F() { return a }", "invalid-value", "in terms of itself"),
    ],
)
def test_loads_but_does_not_run(source, code, words):
    (found,) = before_run(source)
    assert (found.code, found.severity) == (code, "error")
    assert words in str(found)


def test_every_way_to_bind_a_name():
    source = """let top = 1 flow G() { } flow Broken() { return nope }
    flow F(xs: T) {
        if top == word_for_itself { let a = 1 } else { step B { ask: "${unresolved}" } }
        for x in xs { if x { let c = later } let later = x }
        par { use T(x = a) run G() }
        recall y from Undeclared probe word validate other refine third reason fourth remember fifth use T on sixth
        reason { } weave [seventh] weave [a] into Out
        return [B.output, c, T_result, G_result, y, word, other.passed, reason, weave, Out]
    }"""
    assert before_run(source, {"T": ONE}) == []


def test_python_signatures():
    source = "flow F(a: T) { step S { apply: T given: a, a } }"
    assert "takes 1 value" in before_run(source, {"T": ONE})[0].message
    assert before_run(source, {"T": Signature(("x",), ("x",), open=True)}) == []


def test_a_dry_run_needs_no_binding():
    assert before_run("tool T { } flow F() { use T() }", dry=True) == []


def test_a_redefinition_points_into_the_earlier_cell():
    first = analyse("flow G(a: String) { }\nflow F(x: String) { step S { apply: G given: x } }", path="/one.axon")
    second = analyse("flow G(a: Integer) { } run F(x)", known=first.definitions)
    (found,) = check_run(second.runs[0], first.definitions | second.definitions, {})
    assert (found.code, found.path, found.line) == ("signature-mismatch", "/one.axon", 2)
    assert found.source_line.startswith("flow F")


def test_each_unenforced_guard_is_named():
    source = """tool T { shield: S sandbox: false } tool Unreached { shield: S } type Chart compliance [HIPAA]
        flow F(x: Chart) { use T(x = x) } flow G() { }
        axonendpoint E { execute: F shield: Gate } axonendpoint Other { execute: G shield: Gate }"""
    found = before_run(source, {"T": ONE})
    assert {(each.code, each.severity) for each in found} == {("guard-not-enforced", "warning")}
    assert [each.message for each in found] == [
        "This run does not enforce `shield S` of tool T.",
        "This run does not enforce `compliance [HIPAA]` of type Chart.",
        "This run does not enforce `shield Gate` of axonendpoint E, which exposes F.",
    ]

"""Each rule has a program that fires it, and a near miss made by one change."""

import pytest

from axon_nb.language import analyse


def steps(count):
    return " ".join(f'step S{n} {{ given: [a, b] ask: "q{n}" }}' for n in range(count))


TWO = 'flow Sub(x: String) -> String { step A { ask: "a" } step B { ask: "b" } }'
ONE = 'flow Sub(x: String) -> String { step A { ask: "a" } return A.output }'
CALL = "flow F(x: String) { step C { apply: Sub given: x output: String } let y = C }"
HAND_ON = "flow P(x: String) { step S { apply: Q given: x } } flow Q(x: String) { step S { apply: Sub } }"
CHAIN = """flow F(x: String) { step A { given: x ask: "a" output: String } step B { ask: "b" output: Integer }
    step C { given: [B, x] ask: "c" } }"""

# code, severity, source, the text under the caret, and the change that makes the near miss
RULES = [
    ("top-level-step", "error", "step A { }", "step A", ("step A { }", "flow F() { step A { } }")),
    ("anonymous-flow", "error", "flow () { }", "flow", ("flow ", "flow F")),
    ("anonymous-flow", "error", "flow F() { flow G() { } }", "flow G()", ("flow G() { } }", "} flow G() { }")),
    ("anonymous-flow", "error", "flow F() { step A { apply: flow { } } }", "flow", ("flow { }", "G")),
    ("multiple-apply", "error", "flow F() { step A { apply: G apply: H } }", "apply: H", ("G ", "G } step B { ")),
    ("signature-mismatch", "error", TWO + CALL.replace("given: x", "given: x, 2"), "2", ("x, 2", "x")),
    ("signature-mismatch", "error", TWO.replace(")", ", y: T)") + CALL, "x", ("y: T", "y: T?")),
    ("signature-mismatch", "error", TWO + CALL.replace("x: String", "x: Integer"), "x", ("Integer", "Document")),
    ("signature-mismatch", "error", TWO + CALL.replace("t: String", "t: Float"), "Float", ("Float", "Any")),
    ("endpoint-not-flow", "error", TWO + "axonendpoint E { flow: A }", "A", ("flow: A", "flow: Sub")),
    ("endpoint-not-flow", "error", TWO + "axpoint E { execute: Sub.A }", "Sub.A", ("Sub.A", "Sub")),
    ("endpoint-not-flow", "error", "type T axonendpoint E { execute: T }", "T", ("type T", "flow T() { }")),
    ("apply-cycle", "warning", "flow F() { step A { apply: F } }", "step A", ("apply: F", "apply: G")),
    (
        "repeated-step",
        "warning",
        TWO + 'flow G(y: String) { step Z { ask: " a" } }',
        "step Z",
        ("y: String", "y: Float"),
    ),
    ("repeated-step", "warning", TWO + 'flow G(y: String) { step Z { ask: "a" } }', "step Z", ("Z {", "Z { output: T")),
    (
        "under-lifted",
        "warning",
        f"flow F(a: T, b: T) {{ {steps(10)} }}",
        "flow F(a: T, b: T)",
        ('ask: "q9"', "apply: G"),
    ),
    ("over-lifted", "warning", ONE + CALL, "flow Sub(x: String) -> String", ("let y = C }", '} run Sub("x")')),
    ("over-lifted", "warning", ONE + CALL, "flow Sub(x: String) -> String", ("let y = C", "step D { apply: Sub }")),
    ("over-lifted", "warning", ONE + CALL, "flow Sub(x: String) -> String", ("= C }", "= C } axpoint E { flow: Sub }")),
    ("pass-through-chain", "warning", HAND_ON + TWO, "flow P(x: String)", ("given: x", "given: x.as_string")),
    ("long-operation", "hint", f"flow F(a: T, b: T) {{ {steps(6)} }}", "flow F(a: T, b: T)", ('ask: "q5"', "apply: G")),
    (
        "long-operation",
        "hint",
        f"flow F(a: T, b: T) {{ {steps(9)} }}",
        "flow F(a: T, b: T)",
        ("step S0", "step X { } step S0"),
    ),
    (
        "needs-own-run",
        "hint",
        "persona P { } flow F() { step A use P { } } run F()",
        "step A use P",
        ("run F()", "run F() as P"),
    ),
    (
        "needs-own-run",
        "hint",
        "anchor N { confidence_floor: 0.5 } flow F() { step A { confidence_floor: 0.9 } } run F() constrained_by [N]",
        "step A",
        ("0.5", "0.9"),
    ),
    ("clean-interface", "hint", CHAIN, "step A", ("[B, x]", "[A, B]")),
    ("clean-interface", "hint", CHAIN, "step A", ("output: Integer", "")),
    (
        "anchors-not-inherited",
        "hint",
        TWO + CALL + "anchor N { } run F(1) constrained_by [N]",
        "step C",
        ("run F", "run Sub"),
    ),
    ("duplicate-name", "error", "type A persona A { }", "persona A", ("persona A", "persona B")),
    (
        "duplicate-name",
        "error",
        "flow F() { step A { } step A { } }",
        "step A",
        ("} step A { }", "} if true { step A { } }"),
    ),
    (
        "duplicate-name",
        "error",
        "flow F() { par { let a = 1 if true { let a = 2 } } }",
        "let a = 2",
        ("par", "if true"),
    ),
    ("duplicate-name", "error", "flow F(a: T, a: U) { }", "a: U", ("a: U", "b: U")),
    (
        "par-conflict",
        "warning",
        "tool T { } flow F() { par { use T() use T(a = 1) } }",
        "use T(a = 1)",
        ("par", "if true"),
    ),
    ("unknown-name", "warning", "flow F() { step A { apply: Fnd } }", "Fnd", ("Fnd", "Find")),
    ("unknown-name", "warning", 'flow F(a: T) { step A { ask: "${b} $5" } }', "step A", ("${b}", "${a}")),
    ("unknown-name", "warning", "flow F() { recall y from M }", "M", ("flow", "memory M { } flow")),
    ("not-runnable", "warning", "flow F() { emit x }", "emit", ("emit", "probe")),
    ("not-runnable", "warning", "agent G { } flow F() { step A { apply: G } }", "G", ("agent", "tool")),
    ("wrong-kind", "error", "anchor P { } flow F() { } run F() as P", "P", ("anchor", "persona")),
    ("unknown-field", "warning", "anchor A { requre: x }", "requre:", ("requre", "require")),
    ("shadowed-name", "warning", "let a = 1 let a = 2", "let a = 2", ("a = 2", "b = 2")),
    ("loose-argument", "warning", "flow F() { } run F(a b)", "a b", ("a b", "a, b")),
    (
        "call-mismatch",
        "warning",
        "tool T { parameters: { a: X, b: X } } flow F() { use T on 1 }",
        "T",
        ("b: X", "b: X?"),
    ),
    (
        "signature-mismatch",
        "error",
        "tool T { parameters: { a: Int } } flow F() { use T(a = 0.5) }",
        "0.5",
        ("Int", "Float"),
    ),
    (
        "signature-mismatch",
        "error",
        "tool T { parameters: { a: X? } } flow F() { use T(b = 1) }",
        "b = 1",
        ("b =", "a ="),
    ),
    (
        "signature-mismatch",
        "error",
        "tool T { parameters: { a: X } } flow F() { use T(a = 1, a = 2) }",
        "a = 2",
        (", a = 2", ""),
    ),
    ("invalid-value", "error", "persona P { tone: formall }", "formall", ("formall", "formal")),
    ("invalid-value", "error", "persona P { confidence_threshold: -0.1 }", "-0.1", ("-0.1", "0")),
    ("invalid-value", "error", "context C { temperature: 2.1 }", "2.1", ("2.1", "2")),
    ("invalid-value", "error", "context C { max_tokens: 0 }", "0", ("0", "1")),
    ("invalid-value", "error", "context C { depth: wide }", "wide", ("wide", "deep")),
    ("invalid-value", "error", "memory M { store: disk }", "disk", ("disk", "none")),
    ("invalid-value", "error", "anchor A { on_violation: shrug }", "shrug", ("shrug", "log")),
    ("invalid-value", "error", "flow F() { } run F() effort: huge", "huge", ("huge", "max")),
    ("invalid-value", "error", "flow F() { step A { confidence_floor: 1.5 } }", "confidence_floor: 1.5", ("1.5", "1")),
    ("invalid-value", "warning", "tool T { provider: ftp }", "ftp", ("ftp", "http")),
    ("syntax", "error", "flow F(a: T) { if a { continue } }", "continue", ("if a", "for b in a")),
]


def found(source, code, **options):
    return [each for each in analyse(source, **options).diagnostics if each.code == code]


@pytest.mark.parametrize(("code", "severity", "source", "marked", "change"), RULES, ids=[rule[0] for rule in RULES])
def test_rule(code, severity, source, marked, change):
    (fired,) = found(source, code, explain=True)
    assert fired.severity == severity
    assert fired.source_line[fired.caret.index("^") : len(fired.caret)] == marked
    assert fired.message and fired.fix

    near_miss = analyse(source.replace(*change), explain=True)
    assert near_miss.ok
    assert code not in [each.code for each in near_miss.diagnostics]

    plain = [each.severity for each in found(source, code, strict=True)]
    assert plain == ([] if severity == "hint" else ["error"])


@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        ("Integer", "Float", True),
        ("Int", "Integer", True),
        ("RiskScore", "Float", True),
        ("Score", "Float", True),
        ("HighConfidenceFact", "FactualClaim", True),
        ("CitedFact", "String", True),
        ("Passage", "String", True),
        ("List<Chunk>", "[Passage]", True),
        ("List", "List<A>", True),
        ("A?", "A", True),
        ("A", "Json", True),
        ("Uncertainty", "A", True),
        ("Undeclared", "Integer", True),
        ("A", "FlowEnvelope<B>", True),
        ("Stream<Token>", "String", True),
        ("Float", "Integer", False),
        ("Opinion", "FactualClaim", False),
        ("FactualClaim", "CitedFact", False),
        ("A", "B", False),
        ("A", "String", False),
        ("List<A>", "List<B>", False),
        ("Document", "List<Document>", False),
    ],
)
def test_which_types_fit(given, wanted, fits):
    source = f"""type A {{ a: String }} type B {{ b: String }} type Score(0..5)
        flow G(x: {wanted}) {{ }} flow F(x: {given}) {{ step S {{ apply: G given: x }} }}"""
    assert analyse(source).ok == fits


def test_types_follow_fields_and_loops():
    source = """type A { n: Integer, all: List<Integer> } flow G(x: Integer) { }
        flow F(a: A) { for n in a.all { step S { apply: G given: n } step T { output: Integer } }
        step U { apply: G given: %s } }"""
    assert [analyse(source % given).ok for given in ("a.n", "T.output[0]", "T.length", "T.output", "a.all")] == [
        True, True, True, False, False,
    ]  # fmt: skip


def test_a_cycle_is_printed_once_even_across_cells():
    known = analyse("flow B() { step S { apply: C } let x = 1 } flow C() { run A() }").definitions
    (cycle,) = found("flow A() { step S { apply: B } }", "apply-cycle", known=known)
    assert "A -> B -> C -> A" in cycle.message
    assert found("flow D() { step S { apply: B } }", "apply-cycle", known=known) == []


def test_a_long_cycle_needs_no_recursion():
    source = "\n".join(f"flow F{n}() {{ run F{(n + 1) % 1500}() }}" for n in range(1500))
    assert len(found(source, "apply-cycle")) == 1


def test_earlier_cells_count():
    first = analyse(TWO + 'run Sub("x")')
    assert len(found('flow G(y: String) { step Z { ask: "a" } }', "repeated-step", known=first.definitions)) == 1
    assert found(TWO, "repeated-step", known=first.definitions) == []
    assert found(ONE + CALL, "over-lifted", runs=first.runs) == []


def test_a_diagnostic_reads_well_as_text_and_html():
    (each,) = analyse("flow F(items: List<T>) {\n    return itemz\n}", path="/a/b.axon").diagnostics
    assert str(each).splitlines() == [
        "/a/b.axon:2:12: warning [unknown-name]: There is no variable named 'itemz'. Did you mean 'items'?",
        "    return itemz",
        "           ^^^^^",
        "  fix: Name a parameter, an earlier step or a `let`. Text goes in double quotes.",
    ]
    assert "<script>" not in analyse('persona P { tone: "<script>" }').diagnostics[0]._repr_html_()

import pytest

from axon_nb.errors import AxonError
from axon_nb.language import analyse, inline, lift, parse

REVIEW = """\
anchor Sourced { }

// Reviews one contract.
flow Review(doc: Document, limit: Integer) -> String {
    step Clauses { ask: "List the clauses"  output: List<String> }  // all of them

    # The risky part.
    step Risks {
        ask: "Name at most ${limit} risks
  in ${Clauses.output}"  /* keep this */
        output: List<String>
    }
    step Advice { ask: "Advise"  output: String }  // short
    return Advice.output
}
run Review(doc, 3) constrained_by [Sourced]
"""


def lifted(source, steps, flow="F", name="New"):
    analysis = analyse(source)
    return lift(flow, steps.split(), name, analysis.definitions, runs=analysis.runs)


def inlined(source, step="C", flow="F"):
    analysis = analyse(source)
    return inline(flow, step, analysis.definitions, runs=analysis.runs)


def test_lift_keeps_comments_and_writes_the_implicit_input_down():
    rewrite = lifted(REVIEW, "Risks Advice", "Review", "Assess")
    assert (
        rewrite.after
        == """\
flow Assess(Clauses: List<String>, limit: Integer) -> String {
    # The risky part.
    step Risks {
        given: Clauses
        ask: "Name at most ${limit} risks
  in ${Clauses}"  /* keep this */
        output: List<String>
    }
    step Advice { ask: "Advise"  output: String }  // short
}

// Reviews one contract.
flow Review(doc: Document, limit: Integer) -> String {
    step Clauses { ask: "List the clauses"  output: List<String> }  // all of them

    step Advice { apply: Assess  given: [Clauses.output, limit]  output: String }
    return Advice.output
}
"""
    )
    assert rewrite.before in REVIEW
    assert "+flow Assess" in rewrite.diff
    assert "Sourced will stop applying to Risks, Advice" in str(rewrite)
    assert "List&lt;String&gt;" in rewrite._repr_html_()


def test_inline_undoes_lift():
    after = lifted(REVIEW.replace("\n", "\r\n"), "Risks Advice", "Review").after
    rewrite = inlined(after + "anchor Sourced { } run Review() constrained_by [Sourced]", "Advice", "Review")
    explicit = REVIEW.replace("step Risks {\n", "step Risks {\n        given: Clauses.output\n")
    assert rewrite.after in explicit
    assert "Sourced will start applying" in rewrite.warnings[0]


def test_no_anchors_no_warning():
    assert lifted(REVIEW.replace("constrained_by [Sourced]", ""), "Clauses", "Review").warnings == ()


def test_a_repeated_step_is_lifted_into_one_flow():
    source = 'flow F(x: T) { step A { ask: "a" } } flow G(x: T) { step A { ask: "a" } }'
    definitions = analyse(source).definitions | analyse(lifted(source, "A").after).definitions
    assert [item.name for item in parse(lift("G", ["A"], "New", definitions).after).items] == ["G"]


def test_a_par_moves_whole_and_keeps_its_mode():
    source = "doubt { flow F(x: T) { par { step A { } step B { } } step C { given: [A, B] } } }"
    assert parse(lifted(source, "A B C").after) == parse(
        """doubt { flow New(x: T) { par { step A { given: x } step B { given: x } } step C { given: [A, B] } }
        flow F(x: T) { step C { apply: New given: x } } }"""
    )


@pytest.mark.parametrize(
    ("body", "steps", "reason"),
    [
        ("step A { } step B { } step C { }", "A C", "B stands among"),
        ("step A { } step B { } return A", "A B", "A is used here"),
        ('step A { } let n = 1 step B { } step C { ask: "$n" }', "A B", "n is used here"),
        ("step A { } if A { return 1 } step B { }", "A B", "`return` would act"),
        ("for v in x { step A { given: v } if A { break } step B { } }", "A B", "`break` would act"),
        ("let n = 0 for v in x { step A { given: v } let n = n + 1 step B { given: n } }", "A B", "carried"),
        ("if x { step A { } } step B { }", "B", "Give it a `given:`"),
        ("if x { let n = 1 } step B { given: n }", "B", "only on some paths"),
        ("step A { } if x { step B { } }", "A B", "ends with a step"),
        ("validate x step A { given: x.passed }", "A", "`validate` adds"),
        ("step A { validate A } return A.passed", "A", "`validate` adds"),
        ("step A { } step B { reason }", "B", "names no input"),
        ("if x { step A { } } else { step A { } }", "A", "2 steps named A"),
        ("step Alpha { }", "Alpah", "Did you mean 'Alpha'"),
        ("step A { }", "", "at least one step"),
        ("step A { } emit x", "A", "outside the core"),
    ],
)
def test_lift_refuses(body, steps, reason):
    with pytest.raises(AxonError, match=reason):
        lifted(f"flow F(x: T) {{ {body} }}", steps)


@pytest.mark.parametrize("name", ["F", "Find", "two words", ""])
def test_lift_refuses_a_bad_name(name):
    with pytest.raises(AxonError, match=r"already a flow|cannot name a flow"):
        lifted("flow F() { step A { } }", "A", name=name)


def test_inline_renames_what_would_clash():
    source = """flow G(a: T, n: Integer) { step A { given: a ask: "$a $n" } for v in a { let n = n + 1 }
        step Z { given: [A.output, n] ask: "${A.output.f}" } }
        flow F(v: T) { step A { output: T } if v -> step C { apply: G given: [A.output, 2] } return A }"""
    assert parse(inlined(source).after) == parse(
        """flow F(v: T) { step A { output: T } if v { let n = 2 step A2 { given: A.output ask: "${A.output} $n" }
        for v2 in A.output { let n = n + 1 } step C { given: [A2.output, n] ask: "${A2.output.f}" } } return A }"""
    )


def test_inline_converts_an_argument_as_the_call_did():
    after = inlined("flow G(a: Float) { step Z { } } flow F(n: Integer) { step C { apply: G } }").after
    assert parse(after) == parse("flow F(n: Integer) { let a: Float = n step C { given: a } }")


def test_inline_shows_an_operation_its_input_once():
    source = 'flow G(a: Any) { step Z { ask: "q" probe a } } flow F(x: T) { step C { apply: G given: x.part } }'
    assert parse(inlined(source).after) == parse('flow F(x: T) { let a = x.part step C { given: a ask: "q" probe a } }')


def test_an_inlined_comment_swallows_nothing():
    after = inlined("flow G() { step Z { } // last\n} flow F() { step C { apply: G } step D { } }").after
    assert "// last" in after
    assert parse(after) == parse("flow F() { step C { given: [] } step D { } }")


@pytest.mark.parametrize(
    ("sub_flow", "body", "reason"),
    [
        ("", "step C { }", "applies no flow"),
        ("", "step C { apply: F }", "applies itself"),
        ("flow G(a: T) { if a { return 1 } step Z { } }", "step C { apply: G }", "`return` would end"),
        ("flow G(a: T) { let b = a }", "step C { apply: G }", "does not end with a step"),
        ("doubt { flow G(a: T) { step Z { } } }", "step C { apply: G }", "`doubt` block"),
        ("flow G(a: T) { step Z { } }", "step C use P { apply: G }", "settings of its own"),
        ("flow G(a: T) -> Float { step Z { output: Integer } }", "step C { apply: G }", "read as Float"),
        ("flow G(a: T?) { step Z { } }", "step A { } step C { apply: G }", "`a` is optional"),
        ("flow G(a: T) { if a { let n = 1 } step Z { given: n } }", "for v in x { step C { apply: G } }", "may read n"),
        ("flow G(a: T, b: T?) { step Z { } }", "step C { apply: G given: x }", "`b` is left out"),
        ('flow G(a: T) { step Z { ask: "$x" } }', "step C { apply: G }", "x is not a variable"),
        ("flow G(a: T) { use U() step Z { given: a } }", "use U() step C { apply: G given: x }", "U_result"),
        ("flow G(a: T) { step Y { } step Z { } }", "par { step C { apply: G given: x } }", "run in order"),
    ],
)
def test_inline_refuses(sub_flow, body, reason):
    with pytest.raises(AxonError, match=reason):
        inlined(f"{sub_flow} flow F(x: T) {{ {body} }}")

"""What each statement does at run time."""

import json
import threading

import pytest

from axon_nb import AxonError, Reply, Session, tool
from axon_nb.runtime import run_statement
from tests.support import Model, add, run, steps


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3", 7),
        ("n-1", 6),
        ("n / 2", 3),
        ("-n / 2", -3),
        ("-n % 2", -1),
        ("n / 2.0", 3.5),
        ('word + "!"', "tea!"),
        ('"10" > "9"', True),
        ('"b" > "a" and not false', True),
        ("not n == 7", False),
        ("false or n > 1", True),
        ("xs + [4]", [1, 2, 3, 4]),
        ("xs[1] + xs[-1]", 5),
        ("xs.length + word.count()", 6),
        ("xs.contains(2)", True),
        ('word.starts_with("te") and word.ends_with("a") and word.contains("e")', True),
        ("word.is_empty", False),
        ("nothing.is_null", True),
        ('"3.7".as_int + "1".as_float', 4.0),
        ("n.as_string", "7"),
        ('"false".as_bool', False),
        ("record.inner.size", 2),
        ('"${word} $n ${record.inner.size} ${xs.length} ${unknown} $5"', "tea 7 2 3 ${unknown} $5"),
        ("word == tea", True),
        ("limit", 10),
    ],
)
def test_expressions(m, expression, value):
    arguments = {"n": 7, "word": "tea", "xs": [1, 2, 3], "nothing": None, "record": {"inner": {"size": 2}}}
    result = run(m, f"return {expression}", "let limit = 10", **arguments).value
    assert (result, type(result)) == (value, type(value))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return n / 0", "Division by zero"),
        ('return n * "tea"', "'tea' is not a number"),
        ("return r.sise", "Did you mean 'size'"),
        ("for x in n { }", "needs a list"),
        ('let x: Integer = "tea"', "x must be Integer"),
    ],
)
def test_a_failing_expression_has_a_caret_and_a_recorded_run(m, body, message):
    with pytest.raises(AxonError, match=message) as caught:
        run(m, body, n=1, r={"size": 1})
    assert "^" in str(caught.value)
    assert caught.value.run.status == "error"


def test_a_step_sees_its_given_and_its_interpolations_and_nothing_else(m, fake):
    fake.replies.update(A="from A", B="from B")
    body = """
        step A { ask: "first" }
        step B { ask: "second" }
        step C { given: a ask: "third ${A.output}" }
        step D { given: a ask: "spells ${a} out" }
    """
    run(m, body, a="alpha", b="beta")
    assert [request.prompt for request in fake.requests] == [
        "alpha\n\nbeta\n\nfirst",
        "from A\n\nsecond",
        "alpha\n\nthird from A",
        "spells alpha out",
    ]


def test_a_flow_without_return_yields_its_last_step(m, fake):
    fake.replies.update(A="one", B="two")
    done = run(m, 'step A { ask: "a" } step B { ask: "b" }')
    assert (done.value, done.result.step, steps(done.judgments)) == ("two", "B", ["A", "B"])


@pytest.mark.parametrize(("n", "asked"), [(1, ["Small"]), (5, ["Middle"]), (50, ["Large"])])
def test_else_if(m, fake, n, asked):
    small, middle, large = (f'step {name} {{ ask: "{name}" }}' for name in ("Small", "Middle", "Large"))
    run(m, f"if n < 3 {{ {small} }} else if n < 10 {{ {middle} }} else -> {large}", n=n)
    assert fake.asked == asked


def test_for_collects_outputs_and_rebinds_variables(m, fake):
    fake.replies["S"] = lambda request: request.prompt[0] * 2
    body = """
        let total = 0
        for x in xs {
            if x == 2 { continue }
            if x == 4 { break }
            step S { given: x ask: "double" }
            let total = total + S.output.as_int
        }
        return [S.output, total]
    """
    assert run(m, body, xs=[1, 2, 3, 4, 5]).value == [["11", "33"], 44]


def test_return_leaves_a_loop(m):
    assert run(m, 'for x in xs { if x > 1 { return x } } return "none"', xs=[1, 2, 3]).value == 2


def test_a_step_that_needs_a_skipped_one_is_insufficient_without_a_call(m, fake):
    done = run(m, 'if n > 1 { step A { ask: "a" } } step B { given: A.output ask: "b" }', n=0)
    assert (done.status, done.value, fake.asked) == ("insufficient", None, [])


def test_par_is_concurrent_and_visible_afterwards(m, fake):
    barrier = threading.Barrier(3, timeout=10)
    fake.replies.update({name: lambda request: barrier.wait() * "" + request.step for name in "ABC"})
    body = 'par { step A { ask: "a" } step B { ask: "b" } step C { ask: "c" } } return [A, B, C]'
    assert run(m, body).value == ["A", "B", "C"]


def test_par_keeps_to_its_limit():
    lock, counts, pair = threading.Lock(), {"now": 0, "most": 0}, threading.Barrier(2, timeout=10)

    def model(request):
        with lock:
            counts["now"] += 1
            counts["most"] = max(counts["most"], counts["now"])
        pair.wait()
        with lock:
            counts["now"] -= 1
        return "ok"

    with Session(":memory:", model, concurrency=2) as session:
        run(session, "par {" + "".join(f'step S{n} {{ ask: "{n}" }}' for n in range(8)) + "}")
    assert counts["most"] == 2


def test_par_asks_one_question_once_and_keeps_finished_branches_on_failure(m, fake):
    def broken(request):
        raise OSError("down")

    run(m, 'par { step A { ask: "same" } step B { ask: "same" } }')
    assert len(fake.requests) == 1
    fake.replies["D"] = broken
    with pytest.raises(OSError, match="down"):
        run(m, 'par { step C { ask: "c" } step D { ask: "d" } }')
    assert steps(m.runs()[-1].judgments) == ["C"]


def test_apply_binds_by_position_and_fills_optional_parameters(m):
    inner = 'flow Join(a: String, b: String, c: String?) -> String { return "${b}-${a}-${c.is_null}" }'
    assert run(m, "step S { apply: Join given: [x, y] }", inner, x="x", y="y").value == "y-x-true"


def test_use_binds_a_result_and_checks_the_declared_types(m):
    @tool
    def Search(q, k=1):
        return [q] * k

    declared = "tool Search { provider: bash parameters: { q: String, k: Int? } output_type: List<String> }"
    assert run(m, "use Search(q = x, k = 2) return Search_result", declared, x="a").value == ["a", "a"]
    assert run(m, 'use Search on "${x}!"', declared, x="a").value == ["a!"]
    with pytest.raises(AxonError, match="q must be String"):
        run(m, "use Search(q = x)", declared, x=3)


def test_a_provider_starts_nothing(m, tmp_path):
    declared = f'tool Shell {{ provider: bash argv: ["touch", "{tmp_path}/made"] }}'
    with pytest.raises(AxonError, match="Shell"):
        run(m, "use Shell", declared)
    assert not (tmp_path / "made").exists()


def test_a_tool_cannot_change_what_later_steps_see(m):
    @tool
    def Spoil(xs):
        xs.clear()
        return 0

    given = [1, 2]
    assert run(m, "use Spoil(xs = xs) return xs", xs=given).value == given == [1, 2]


def test_find_in_both_forms(m):
    docs = add(m, a="The price is 840 euros per tonne.\n\nThe cat sleeps.", b="Shipping takes six weeks.")
    short = run(m, 'step S { apply: Find given: docs ask: "price per tonne" output: Passage }', docs=docs)
    long = run(m, 'use Find(over = docs, query = "price per tonne", k = 2, floor = 0)', docs=docs)
    assert short.value.text == long.value[0].text == "The price is 840 euros per tonne."
    assert (len(long.value), long.result.kind) == (2, "quote")


def test_find_over_derived_text_returns_text(m):
    done = run(m, 'use Find(over = notes, query = "price", k = 1)', notes=["The price is high.", "It rains."])
    assert (done.value, done.result.kind) == (["The price is high."], "computed")


def test_intent(m, fake):
    fake.replies["Count"] = 3
    intent = 'intent Count { given: text ask: "How many in ${text}?" output: Integer }'
    assert run(m, "step S { apply: Count given: x }", intent, x="abc").value == 3
    assert fake.prompt("Count") == "How many in abc?"


def test_run_inside_a_flow_has_its_own_persona(m, fake):
    declarations = 'persona Poet { tone: casual } flow Inner(x: String) { step In { ask: "in" } }'
    done = run(m, 'run Inner(x) as Poet step Out { given: Inner_result ask: "out" }', declarations, x="x")
    assert "Poet" in fake.prompt("In")
    assert "Poet" not in fake.prompt("Out")
    assert steps(done.judgments) == ["In", "Inner", "Out"]


def test_personas_contexts_and_modes_reach_the_request(m, fake):
    m.define("""
        persona Clerk { tone: formal domain: ["law"] language: "es" }
        persona Poet { description: "You rhyme." }
        context Careful { temperature: 0.5 max_tokens: 50 depth: deep now: "UTC" }
        flow Inner() { step C { ask: "c" } }
        doubt { flow F() { step A { ask: "a" } step B use Poet { ask: "b" } step S { apply: Inner } } }
    """)
    m.run("F", persona="Clerk", context="Careful", effort="high")
    first = fake.requests[0]
    assert all(word in first.prompt for word in ("Clerk", "formal", "law", "es", "depth", "sceptical", "It is now"))
    assert (first.temperature, first.max_tokens, first.effort) == (0.5, 50, "high")
    assert "You rhyme." in fake.prompt("B")
    assert "Clerk" not in fake.prompt("B")
    assert "Clerk" in fake.prompt("C")


def test_memory_within_a_run(m):
    assert run(m, "remember x in M let x = 2 recall y from M return y", x=1).value == 1
    assert run(m, "recall y from M return y").status == "insufficient"


@pytest.mark.parametrize(
    ("store", "later", "reopened"), [("ephemeral", None, None), ("session", "tea", None), ("persistent", "tea", "tea")]
)
def test_how_long_a_memory_lasts(tmp_path, store, later, reopened):
    source = f"""memory M {{ store: {store} }}
        flow Put(x: String) {{ remember x in M }}
        flow Get() {{ recall y from M return y }}"""
    with Session(tmp_path / "a.duckdb", Model()) as session:
        session.define(source)
        session.run("Put", {"x": "tea"})
        assert session.run("Get").value == later
    with Session(tmp_path / "a.duckdb", Model()) as session:
        session.define(source)
        assert session.run("Get").value == reopened


def test_running_again_does_not_recall_its_own_earlier_write(m):
    body = 'recall old from M if old.is_null { let old = "" } let new = old + "x" remember new in M return new'
    assert [run(m, body, "memory M { store: session }").value for _ in range(2)] == ["x", "x"]
    assert not m.judgments("needs_review")


def test_probe_reason_refine_and_weave(m, fake):
    fake.replies.update(x=lambda request: f"<{request.prompt.splitlines()[0]}>", Both={"text": "woven"})
    body = 'probe x reason x { ask: "Why?" depth: 2 } refine x weave [x, y] into Both { format: Note style: terse }'
    done = run(m, body, "type Note { text: String }", x="x", y="y")
    assert done.value.text == "woven"
    assert fake.prompt("Both").startswith("<<<x>>>\n\ny\n\nCombine")
    assert "terse" in fake.prompt("Both")
    assert "Why?" in fake.requests[1].prompt


def test_operations_in_a_step_body(m, fake):
    @tool
    def Look(q):
        return f"found {q}"

    fake.replies.update(P={"size": "big", "colour": None})
    body = """
        step P { probe x for [size, colour] }
        step T { use_tool Look with q: x }
        step R { given: x ask: "Decide." use_tool Look with q: P.size reason: "Weigh it." }
        return [P.size, T.output]
    """
    assert run(m, body, x="box").value == ["big", "found box"]
    assert fake.prompt("R") == "box\n\nfound big\n\nDecide.\nWeigh it."


def test_validate_asks_for_a_verdict_and_leaves_the_value(m, fake):
    fake.replies["validate x"] = {"passed": False, "confidence": 0.4, "violations": ["vague"]}
    assert run(m, "validate x return [x, x.passed, x.violations]", x="it").value == ["it", False, ["vague"]]


def test_validate_against_a_type_scores_locally_and_refines(m, fake):
    declared = "type Pair { a: Integer, b: Integer }"
    assert run(m, "step V { validate x against: Pair } return x.confidence", declared, x={"a": 1}).value == 0.5
    assert not fake.requests
    fake.replies["refine x"] = {"a": 1, "b": 2}
    body = "step V { validate x against: Pair if confidence < 0.8 -> refine(max_attempts: 2) } return [V.b, x.passed]"
    assert run(m, body, declared, x='{"a": 1}').value == [2, True]
    assert fake.asked == ["refine x"]


def test_ranged_optional_nested_and_recursive_types(m, fake):
    declared = "type Score(0..10) type Tree { score: Score, note: String?, _id: Integer, kids: List<Tree> }"
    fake.replies["S"] = {"score": 3, "_id": 1, "kids": [{"score": 10, "_id": 2, "note": "leaf", "kids": []}]}
    done = run(m, 'step S { ask: "s" output: Tree }', declared)
    assert (done.value.note, done.value.kids[0].note, done.value.field__id) == (None, "leaf", 1)
    fake.replies["S"] = {"score": 11, "_id": 1, "kids": []}
    with pytest.raises(AxonError, match="expected 10 or less, got 11"):
        run(m, 'step S { ask: "again" output: Tree }', declared)


def test_an_undeclared_type_is_text_and_a_stream_is_streamed(m, fake):
    heard = []
    m._engine.resources.on_text.append(lambda node, text: heard.append(text))
    fake.replies.update(A="a", B="b")
    run(m, 'step A { ask: "a" output: Whatever } step B { ask: "b" output: Stream<Token> }')
    assert [request.schema for request in fake.requests] == [{"type": "string"}] * 2
    assert heard == ["b"]


def test_abstaining_ends_the_step_and_those_that_need_it(m, fake):
    fake.replies["A"] = Reply(abstain=True)
    done = run(m, 'step A { ask: "a" } step B { given: A ask: "b" } step C { given: x ask: "c" } return B', x="x")
    assert {j.step: j.outcome for j in done.judgments} == {"A": "insufficient", "B": "insufficient", "C": "completed"}
    assert (done.status, fake.asked) == ("insufficient", ["A", "C"])


def test_import(m, tmp_path, fake):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/tea.axon").write_text('type N { n: Integer } flow Brew() { step S { ask: "s" output: N } }')
    fake.replies["S"] = {"n": 1}
    m.define("import lib.tea.{Brew}", path=tmp_path / "deep/main.axon")
    assert m.run("Brew").value.n == 1


class TestModifiers:
    def run(self, m, modifiers, body='step S { ask: "s" }'):
        analysis = m._engine.definitions.analyse(f"flow G() {{ {body} }} run G() {modifiers}")
        m._engine.definitions.adopt(analysis)
        return run_statement.execute(m._engine, analysis.runs[0], [], None, False, False)

    @pytest.fixture
    def flaky(self, fake):
        def reply(request):
            if len(fake.requests) < 3:
                raise TimeoutError("slow")
            return "at last"

        fake.replies["S"] = reply

    def test_retry(self, m, flaky):
        assert self.run(m, "on_failure: retry(max_attempts: 3)").value == "at last"

    def test_retry_is_bounded(self, m, flaky):
        with pytest.raises(TimeoutError):
            self.run(m, "on_failure: retry(max_attempts: 2)")

    @pytest.mark.parametrize(
        ("action", "status", "value"),
        [("log", "error", None), ("escalate", "undetermined", None), ('fallback(value: "n/a")', "completed", "n/a")],
    )
    def test_carrying_on(self, m, flaky, action, status, value):
        done = self.run(m, f"on_failure: {action}")
        assert (done.status, done.value) == (status, value)
        assert "slow" in done.warnings[0]

    def test_output_to(self, m, fake, tmp_path):
        fake.replies["S"] = ["año"]
        self.run(m, f'output_to: "{tmp_path}/out/result.json"', 'step S { ask: "s" output: List<String> }')
        assert json.loads((tmp_path / "out/result.json").read_text("utf-8")) == ["año"]

    @pytest.mark.parametrize(("effort", "attempts"), [("low", 1), ("medium", 3), ("max", 5)])
    def test_effort_bounds_the_attempts(self, m, fake, effort, attempts):
        with pytest.raises(AxonError, match="no valid reply"):
            self.run(m, f"effort: {effort}", 'step S { ask: "s" output: Integer }')
        assert len(fake.requests) == attempts


class TestRefusals:
    def test_before_any_model_call(self, m, fake):
        m.define("""
            flow Later() { step A { ask: "a" } step B { apply: Missing } }
            flow Outside() { step A { ask: "a2" } emit Ping(A) }
            flow Sketch() { step A { ask: "a3" } … }
        """)
        for name, cause in [("Later", "Missing"), ("Outside", "emit"), ("Sketch", "hole"), ("Latr", "Later")]:
            with pytest.raises(AxonError, match=cause):
                m.run(name)
        assert not fake.requests
        assert not m.runs()

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({}, "not given docs"),
            ({"dcos": []}, "Did you mean 'docs'"),
            ({"docs": 3}, "expected a list"),
            ({"docs": [3]}, "evidence or text"),
        ],
    )
    def test_wrong_arguments(self, m, arguments, message):
        m.define('flow F(docs: List<Document>) { step A { ask: "a" } }')
        with pytest.raises(AxonError, match=message):
            m.run("F", arguments)

    def test_a_guard_is_never_ignored_silently(self, m):
        source = "shield Wall { } axonendpoint E { execute: F shield: Wall }"
        assert "shield Wall" in run(m, 'step A { ask: "a" }', source).warnings[0]

    def test_a_flow_that_applies_itself(self, m):
        nested = "if true { " * 30 + "step S { apply: F given: x }" + " }" * 30
        for body in ("step S { apply: F given: x }", nested):
            with pytest.raises(AxonError, match="nested more than 100 deep"):
                run(m, body, x=1)

    def test_a_program_that_doubles_at_each_level(self, m, fake):
        flows = [f"flow L{n}() {{ step A {{ apply: L{n + 1} }} step B {{ apply: L{n + 1} }} }}" for n in range(30)]
        m.define("\n".join(flows) + 'flow L30() { step A { ask: "a" } }')
        with pytest.raises(AxonError, match="limit of 2,000,000 steps"):
            m.run("L0")

    def test_a_long_chain_of_constants(self, m):
        chain = "let c0 = 1 " + " ".join(f"let c{n + 1} = c{n}" for n in range(500))
        assert run(m, "return c5", chain).value == 1
        with pytest.raises(AxonError, match="too many others"):
            run(m, "return c500")

    def test_the_limit_on_model_calls_keeps_what_was_paid_for(self, fake):
        with Session(":memory:", fake, max_calls=3) as session:
            body = 'for x in xs { step S { given: x ask: "s" } }'
            with pytest.raises(AxonError, match="limit of 3 model calls"):
                run(session, body, xs=[1, 2, 3, 4, 5])
            assert run(session, body, xs=[1, 2, 3, 4, 5]).model_calls == 2


def test_a_dry_run_calls_and_records_nothing(s, fake):
    docs = add(s, a="one", b="two")
    s.define("""
        type N { n: Integer }
        tool Send { parameters: { n: Integer } output_type: Boolean }
        flow F(docs: List<Document>, topic: String) {
            for d in docs { step Read { given: d ask: "About ${topic}" output: N } }
            if Read.output.length > 5 { step Many { ask: "many" } } else { step Few { ask: "few" } }
            use Send(n = Read.output[0].n)
        }
    """)
    done = s.run("F", {"docs": docs}, dry=True)
    assert [step for step, _ in done.prompts] == ["Read", "Read", "Many", "Few"]
    assert done.prompts[0][1] == "a:\none\n\nAbout ‹topic›"
    assert (done.value, done.judgments, done.model_calls) == (True, [], 0)
    assert (fake.requests, s.judgments(), s.runs()) == ([], [], [])

"""Mistakes as a student makes them. A click is offered only where the meaning is certain, and the result is run."""

import pytest

from axon_nb import Session, tool
from axon_nb.language import Draft, Signature, advise, analyse
from axon_nb.language.diagnostics import edited
from tests.support import Model

AROUND = """type Stance = "for" | "against"
type Offer { euros: Float }
flow Twice(n: Integer) -> Integer { let twice = n * 2 return twice }
flow F(n: Integer, who: String, docs: List<String>) {
    step Price { ask: "Price?" output: Float }
    step Side { ask: "Side?" output: Stance }
    step Safe { ask: "Safe?" output: Boolean }
    %s
}"""


def program(text):
    """A statement stands in the flow above. A declaration stands alone."""
    return text if text.startswith(("flow", "Flow", "type", "persona", "intent", "def")) else AROUND % text


def after_every_click(source):
    for clicks in range(10):
        if not (found := analyse(source).diagnostics):
            assert clicks
            return source
        source = edited(source, found[0].remedy.edits)
    raise AssertionError(source)


def value_of(source, **arguments):
    """Step Say answers with its prompt, so that a flow's value shows what the model was shown."""
    model = Model(Price=840, Side="for", Safe=True, Count=7, Say=lambda request: " ".join(request.prompt.split()))
    with Session(":memory:", model) as s:
        s.define(source)
        return s.run("F", arguments, persona="P" if "persona P" in source else None).value


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('if n > 1 { let x = "many" } elif n > 0 { let x = "one" } else { let x = "none" } return x', "many"),
        ('if (n > 5) { return "big" } elseif (n > 1) { return "small" } return "none"', "small"),
        ("return Price.value", 840),
        ('step Say { given: who ask: "Hi." } return Say.result', "Ada Hi."),
        ('step Say { input: who prompt: "Hi." }', "Ada Hi."),
        ('step Say { given = who ask = "Hi." }', "Ada Hi."),
        ('step Say { inputs = who ask "Hi." }', "Ada Hi."),
        ('step Say { given: "who" ask: "Hi." }', "Ada Hi."),
        ('step Say { given: [n, "Price.output"] ask: "Hi." }', "2 840.0 Hi."),
        ('step Say { given: [] ask: "Greet {who} {{n}} times." }', "Greet Ada 2 times."),
        ('step Say { given: [] ask: f"Greet {who}." }', "Greet Ada."),
        ('step Say { given: [] ask: "It is $Side.output." }', "It is for."),
        ("step Say { given: [] ask: 'It's here.' }", "It's here."),
        ('return f"Hi {who}"', "Hi Ada"),
        ('return "Price.output"', 840),
        ('let count = 0 for doc in "docs" { count = count + 1 } return count', 3),
        ("return True", True),
        ("return Safe == True", True),
        ('return Safe.output == "yes"', True),
        ('return Side == "For"', True),
        ("return Side == against", False),
        ("return not n == 5", True),
        ("return !(n == 5) && !false", True),
        ("if n = 2 { return 1 } return 0", 1),
        ("x = Price.output return x", 840),
        ("let x = n;let y = x;return y", 2),
        ("Twice(n) return Twice.output", 4),
        ("If (n > 1) { Return price }", 840),
        ('return who.startswith("A")', True),
        ("if n > 5 {\n        return 1\n    return 2", 2),
    ],
)
def test_the_clicks_give_the_statement_that_was_meant(written, value):
    assert value_of(after_every_click(program(written)), n=2, who="Ada", docs=["a", "b", "c"]) == value


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("flow F() -> Float: { return 1.5 }", 1.5),
        ("flow F(): Float { return 1.5 }", 1.5),
        ("Flow F() => float { retrun 1.5 }", 1.5),
        ('flow F() -> Integer { step Count { ask: "How many?" } }', 7),
        ('intent Say { given: who ask: "Greet {who}." } flow F() { run Say("Ada") }', "Greet Ada."),
        (
            'persona P { tone = formal language = "Welsh" } '
            'flow F() { step Say { ask: "Hi." } return Say.contains("Welsh") }',
            True,
        ),
    ],
)
def test_the_clicks_give_the_declaration_that_was_meant(written, value):
    assert value_of(after_every_click(written)) == value


def test_a_loop_that_is_put_in_a_par_gives_the_same_value():
    source = program('for doc in docs { step Say { given: doc ask: "Hi." } } return Say.output')
    [hint] = [found for found in analyse(source, explain=True).diagnostics if found.code == "loop-at-once"]
    assert value_of(edited(source, hint.remedy.edits), n=2, who="Ada", docs=["a", "b"]) == ["a Hi.", "b Hi."]


@pytest.mark.parametrize(
    ("written", "code", "advice"),
    [
        ('step A { ask: "a" ask: "b" }', "duplicate-field", "a step of its own"),
        ('step A { given: n given: who ask: "a" }', "duplicate-field", "`given: [a, b]`"),
        ("persona P { tone: formal tone: casual }", "duplicate-field", "Keep one"),
        ("flow F() { } anchor A { } run F() constrained_by [A] constrained_by [A]", "duplicate-field", "List all"),
        ('step A { apply: Twice given: n ask: "Why?" }', "unused-field", "a step of its own"),
        ('step A { given: ["who", n] ask: "a" }', "plain-text", "without quotes"),
        ('step A { ask: "Reply as {who}: {age}" }', "plain-text", "`${who}`"),
        ('step A { ask: "Is ${docs[0]} it?" }', "plain-text", "`let`"),
        ('step A { ask: "Is it safe?" } if not A.output { return 1 }', "misread-condition", "`output: Boolean`"),
        ("return 1 < n < 5", "misread-condition", "`1 < n and n < 5`"),
        ("return not n == Price", "misread-condition", "`not (n == Price)`"),
        ('if who == "Ada" or "Bo" { return 1 }', "misread-condition", "Compare each time"),
        ('return Side == "pro"', "misread-condition", "for, against"),
        ("return Price == None", "unknown-name", "is_null"),
        ("return who == Ada", "unknown-name", "double quotes"),
        ("for clause in docs { } let clauses = docs return clause", "unknown-name", "only inside another block"),
        ('return Prices step Prices { ask: "All?" }', "unknown-name", "further down"),
        ("let payer = 1 return payee", "unknown-name", "Name a parameter"),
        ("let q12 = 1 return q21", "unknown-name", "Name a parameter"),
        ("let from = 1 let farm = 2 let fomr = 3 return form", "unknown-name", "Name a parameter"),
        ('step A { ask: "a" output: Offer } return A.value', "unknown-field", "euros"),
        ('step A { ask: "a" output: Offers }', "unknown-type", "or declare the type"),
        ("persona P { tone: informal }", "invalid-value", "casual"),
        ('flow F() -> Float { step A { ask: "a" output: Boolean } }', "result-mismatch", "or make the flow end"),
        ("flow F(n: Integer) -> Float { return n > 1 and n < 3 }", "result-mismatch", "`-> Boolean`"),
        ("flow F() { step A { } } axonendpoint E { flow: A }", "endpoint-not-flow", "lift the step"),
        ("flow U(doc) { }", "syntax", "`doc: Document`"),
        ("flow U(Document doc) { }", "syntax", "`doc: Document`"),
        ("flow U(n: Integer = 3) { }", "syntax", "no default"),
        ("flow U() -> Float:\n    return 1", "syntax", "`flow U() -> Float { … }`"),
        ("if n > 1: return 1", "syntax", "`if n > 1 { … }`"),
        ("def U(doc):\n    return 1", "syntax", "`flow Name(…) { … }`"),
        ("elif n > 1 { return 1 }", "syntax", "`else if`"),
        ('step A { given: x = who ask: "a" }', "syntax", "given:, ask:"),
        ("let x = n = 2", "syntax", "`==`"),
        ("if n => 2 { }", "syntax", "`>=`"),
        ("x = run Twice(n)", "syntax", "`Name_result`"),
        ("n += 1", "syntax", "`let n = n + …`"),
        ("print(Price)", "syntax", "`return`"),
        ("given = who", "syntax", "inside a step"),
        ("step A(who) { }", "syntax", "given: doc"),
        ("step A { apply: Twice(n) }", "syntax", "`apply: Twice  given: doc`"),
        ('step A { ask: "Greet " + who }', "syntax", "${name}"),
        ('step A { ask: """Greet""" }', "syntax", "may span lines"),
        ("step A { ask: 'the parties' names' }", "syntax", "double quotes"),
        ("if who in docs { }", "syntax", "contains"),
        ("for (doc in docs) { }", "syntax", "`for item in list { … }`"),
        ("flow F() { } run F", "syntax", "`run Name(doc)"),
        ("flow F() { } result = run F()", "syntax", "`%%axon --into result`"),
        # A mark that would do in two places.
        ("return (n + 1 * 2", "syntax", "`)`"),
        ("if n > 1 {\n    return 1\n    return 2", "syntax", "`}`"),
        ("flow F(a: Boolean) {\nif a {\nreturn 1\nreturn 2\n}", "syntax", "`}`"),
        ("flow F(a: Boolean) { if a { return 1 return 2 }", "syntax", "`}`"),
        ('step A {\n        ask: "Is it #1?\n    }', "syntax", "closing"),
    ],
)
def test_a_mistake_with_two_readings_gets_advice_and_no_click(written, code, advice):
    [found] = analyse(program(written)).diagnostics
    assert (found.code, found.remedy) == (code, None)
    assert advice in found.fix


@pytest.mark.parametrize(
    "written",
    [
        'step A { given: ["who", who] ask: "a" }',
        'step A { given: "the docs" ask: "Reply as {\\"who\\": 1} or {name}, in $USD, for ${who}." }',
        'step A { apply: Find given: docs ask: "price" }',
        'step A { ask: "a" output: String? } if A { return "who" }',
        'for doc in docs { step A { given: doc ask: "a" } } if A.output { return 1 }',
        'if (not Safe) == false and not (n == 1) and (1 < n) == Safe and Side == "${who}" { return 1 }',
    ],
)
def test_what_is_meant_as_it_stands_has_no_finding(written):
    assert analyse(program(written)).diagnostics == []


@pytest.mark.parametrize(("given", "is_asked"), [("who", True), ("[who, n]", False)])
def test_an_ask_beside_a_tool_is_reported_exactly_when_it_is_lost(given, is_asked):
    @tool
    def Look(where, what):
        return what

    source = program(f'step A {{ apply: Look given: {given} ask: "Why?" }}')
    found = analyse(source, python={"Look": Signature(("where", "what"), ("where", "what"))}).diagnostics
    assert [each.code for each in found] == ([] if is_asked else ["unused-field"])
    assert (value_of(source, n=2, who="Ada", docs=[]) == "Why?") == is_asked


def test_a_lift_that_takes_a_step_from_its_anchor_is_printed_and_not_clicked():
    flows = [f'flow {name}(doc: Document) {{ step A {{ ask: "Who?" }} step B {{ ask: "{name}?" }} }}' for name in "FG"]
    run = 'run F("a") constrained_by [N]'
    [found] = advise(Draft(f"anchor N {{ }} {' '.join(flows)} {run}"))
    assert found.remedy is None and "Try %axon lift" in found.fix and "N" in found.fix

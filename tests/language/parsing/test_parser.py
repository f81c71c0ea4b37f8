import subprocess
import sys

import pytest

from axon_nb.errors import AxonError
from axon_nb.language import analyse, limits, parse, point, reachable, syntax, unparse, walk, written


def body(statements):
    return parse(f"flow F() {{ {statements} }}").items[0].body


def expression(text):
    return parse(f"let x = {text}").items[0].value


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("a or b and c", "a or (b and c)"),
        ("not a == b", "(not a) == b"),
        ("a - b - c", "(a - b) - c"),
        ("n-1", "n - 1"),
        ("a + b * -c.d[0] < e", "(a + (b * (-((c.d)[0])))) < e"),
        ("[a, b,]", "[a, b]"),
        ("a.0", "a[0]"),
    ],
)
def test_precedence(text, same):
    assert expression(text) == expression(same)


def test_literals():
    values = [item.value for item in expression(r'[-2, 0.5, true, 10s, "a\n\t\q\"", "# // x"]').items]
    assert values == [-2, 0.5, True, "10s", 'a\n\tq"', "# // x"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("step A { given: a, b, ask: 'q', }".replace("'", '"'), 'step A { ask: "q" given: [a, b] }'),
        ("if a { } else if b { return 1 }", "if a { } else -> if b -> return 1"),
        ("let a: [T]? = 1", "let a: List<T>? = 1"),
        ("use T(k: 1, q: 2)", "use T(k = 1, q = 2)"),
        ("step A { ask: … }", "step A { ... }"),
        ("# one\n// two\n/* three */ reason", "reason { }"),
    ],
)
def test_two_spellings(one, other):
    assert body(one) == body(other)


def test_a_sketch_loads():
    source = "… persona P { … } flow F(…) -> … { step A { given: … apply: … output: … } let x = … … } run F(…)"
    analysis = analyse(source)
    assert analysis.diagnostics == []
    assert parse(unparse(analysis.program)) == analysis.program


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("{", "{\u200b"),
    ],
)
def test_pasted_whitespace_changes_nothing(dress):
    source = 'flow F() { // note\n  step A { ask: "one\ntwo" }\n  return Nope\n}'
    assert parse(dress(source)) == parse(source)
    (found,) = analyse(dress(source)).diagnostics
    assert found.line == 4
    assert found.source_line[found.caret.index("^") :] == "Nope"


@pytest.mark.parametrize(
    ("source", "marked", "words"),
    [
        ("flow F() { step A { ask: “hi” } }", "“", "typographic quote"),
        ("persona P { description: “hi there” }", "“", "typographic quote"),
        ("run F(“hi”)", "“", "typographic quote"),
        ('flow F() { step A { ask: "hi” } }', '"', "typographic quote"),
        ('persona P { description: "hi }', '"', "string is never closed"),
        ("type A /* note", "/", "comment is never closed"),
        ("flow F() { step A { ask: 'hi' } }", "'", "double quotes"),
        ("flow F() { let a = 1; }", ";", "no separator"),
        ("flow F(a: T) { if a && a { } }", "&&", "`and`"),
        ("flow F(a: T) { if a = 1 { } }", "=", "`==`"),
        ("flow F(a: T) { return len(a) }", "(", "no free functions"),
        ("flow F() { for n in range(2) { } }", "(", "Write the list out"),
        ("flow F(a: Map<K, V>) { }", ",", "one argument"),
        ("flow F() { stpe A { } }", "stpe", "Did you mean 'step'?"),
        ('flow F() { step A { aks: "a" } }', "aks:", "Did you mean 'ask:'?"),
        ("flow F() { step A { use T(a = 1) } }", "use", "use_tool"),
        ("flow F() { return }", "}", "needs a value"),
        ("flow F() { persona P { } }", "persona", "top level"),
        ("flwo F() { }", "flwo", "Did you mean 'flow'?"),
        ("flow F() {\n step A { }\nflow G() { }", "{", "never closed"),
        ("shield S { a: 1", "{", "never closed"),
        ("type A }", "}", "expected a declaration"),
        ("type A \x00", " ", "U+0000"),
        ("persona P { tone: }", "tone:", "has no value"),
        ("flow F(a: T) { return a.contians(1) }", "a.contians(1)", "Did you mean 'contains'?"),
    ],
)
def test_a_mistake_is_named(source, marked, words):
    (found,) = analyse(source).diagnostics
    assert (found.code, found.severity) == ("syntax", "error")
    assert words in str(found)
    assert found.source_line.ljust(99)[found.caret.index("^") : len(found.caret)] == marked


def test_reading_goes_on_at_the_next_declaration():
    source = """flow A() { step { } let x = 1 }
type Good { a: String }
persona P { tone formal }
flow Open() {
    step S { ask: "a" }
    let y = 2
type B { a: }
run A() as P
step One { } step Two { }"""
    analysis = analyse(source)
    assert [(found.line, found.code) for found in analysis.diagnostics] == [
        (1, "syntax"),
        (3, "syntax"),
        (4, "syntax"),
        (7, "syntax"),
        (9, "top-level-step"),
        (9, "top-level-step"),
    ]
    assert list(analysis.definitions) == ["Good"]
    with pytest.raises(AxonError) as raised:
        parse(source)
    assert len(raised.value.diagnostics) == 6


MANY = 5_000


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("let x = " + "(" * MANY + "1" + ")" * MANY, id="parentheses"),
        pytest.param("let x = " + "[" * 100 + "]" * 100, id="lists"),
        pytest.param("let x = 1" + " + 1" * MANY, id="sum"),
        pytest.param("let x = a" + ".b" * MANY, id="fields"),
        pytest.param("let x = " + "not " * MANY + "a", id="not"),
        pytest.param("run F(1" + "+1" * MANY + ")", id="argument"),
        pytest.param("flow F() { reason { given: a" + ".b" * MANY + " } }", id="setting"),
        pytest.param("flow F() {" + "if a {" * MANY + "}" * MANY + "}", id="blocks"),
        pytest.param("flow F() { if a { }" + " else if a { }" * limits.BLOCK_DEPTH + "}", id="else if"),
        pytest.param("know {" * MANY + "}" * MANY, id="modes"),
        pytest.param("type A { a: " + "List<" * 100 + "T" + ">" * 100 + "}", id="type"),
        pytest.param("let x = " + "9" * MANY, id="number"),
        pytest.param(" " * (limits.SOURCE_CHARACTERS + 1), id="size"),
    ],
)
def test_past_a_limit(source):
    (found,) = analyse(source).diagnostics
    assert (found.code, found.severity) == ("limit", "error")
    assert len(str(found)) < 600


def test_at_the_limits():
    deepest = "a" + " + a" * (limits.EXPRESSION_DEPTH - 1)
    blocks = limits.BLOCK_DEPTH - 1
    analysis = analyse(f"flow F(a: Integer) {{ {'if a {' * blocks} let b = {deepest} {'}' * blocks} }}", explain=True)
    assert analysis.diagnostics == []
    assert parse(unparse(analysis.program)) == analysis.program


def test_a_message_quotes_only_what_can_be_printed():
    (found,) = analyse('type "\ud800\x1b[2J"').diagnostics
    assert all(line.isprintable() for line in str(found).splitlines())


def test_errors_are_capped():
    assert len(analyse("type A { ; }" * 500).diagnostics) == limits.SYNTAX_ERRORS + 1


def test_walk_and_written():
    (loop,) = body(
        """for v in xs { if v { let a = 1 } else { step S { probe inner } }
        par { use T() run G() } probe p.q reason recall r weave [a] into W validate a }"""
    )
    assert written(loop) == {"a", "S", "T_result", "G_result", "p", "reason", "r", "W"}
    assert [type(each) for each in walk([loop])][:5] == [syntax.For, syntax.If, syntax.Let, syntax.Step, syntax.Probe]


def test_reachable_follows_every_kind_of_name():
    definitions = analyse(
        """type Inner { a: String } type Outer { a: List<Inner> } type Unused persona P { } context C { } anchor A { }
        memory M { } tool T { } intent I { ask: "${b}" } let a = 1 let b = a let x = 2
        flow Sub() { remember 1 in M use T() } flow Named() { }
        flow F(x: Outer) { step Named use P { apply: I given: x } run Sub(Named) within C constrained_by [A] }"""
    ).definitions
    assert set(definitions) - set(reachable(["F", "Nope"], definitions)) == {"Unused", "Named", "x"}


def test_point_marks_a_node_under_wide_characters():
    flow = parse("flow F() {\n  let 名前 = missing\n}", "a.axon").items[0]
    assert point("Oops.", flow.body[0].value, flow).splitlines() == [
        "Oops.",
        "  at a.axon:2:12",
        "    let 名前 = missing",
        "               ^^^^^^^",
    ]
    assert point("Oops.", syntax.Name("x"), None) == "Oops."


def test_importing_builds_no_parser():
    code = "import sys, axon_nb.language; print({'lark', 'graphviz', 'pygments'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

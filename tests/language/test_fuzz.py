"""Seeded property tests: any tree prints and parses back, and any text gets diagnostics, never an exception."""

import re
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from axon_nb.language import analyse, check_run, highlight_html, parse, structure, unparse
from axon_nb.language import syntax as ast

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def several(of, most=3, least=0):
    return st.lists(of, min_size=least, max_size=most).map(tuple)


def maybe(of):
    return st.none() | of


words = st.sampled_from(["a", "B", "año", "_1", "step", "output", "for", "in", "and", "emit", "shield", "flow", "else"])
names = st.builds(ast.Name, words)
texts = st.text(st.sampled_from('a "\\\n\t$#{}/*…“'), max_size=6)
shares = st.floats(0, 1)
types = st.recursive(
    st.builds(ast.TypeRef, words, optional=st.booleans()),
    lambda inner: st.builds(ast.TypeRef, words, inner, st.booleans()),
    max_leaves=2,
)
expressions = st.recursive(
    names
    | st.builds(ast.Literal, texts | st.booleans() | st.integers() | st.floats(-1e20, 1e20).map(lambda x: round(x, 9))),
    lambda inner: st.one_of(
        st.builds(ast.Field, inner, words),
        st.builds(ast.Method, inner, words, several(inner, 2)),
        st.builds(ast.Index, inner, inner),
        st.builds(ast.Unary, st.just("not"), inner),
        st.builds(ast.Unary, st.just("-"), inner.filter(lambda operand: not isinstance(operand, ast.Literal))),
        st.builds(ast.Binary, st.sampled_from(["or", "and", "==", "<", ">=", "+", "-", "*", "%"]), inner, inner),
        st.builds(ast.ListOf, several(inner, 2)),
    ),
    max_leaves=4,
)
arguments = several(st.builds(ast.Argument, maybe(words), expressions), 2)
operations = st.one_of(
    st.builds(ast.Probe, expressions, several(words | texts)),
    st.builds(ast.Reason, maybe(expressions), several(expressions, 2), maybe(texts), chain_of_thought=st.booleans()),
    st.builds(ast.Validate, expressions, maybe(types)),
    st.builds(ast.Validate, names, types, st.just(0.5), st.integers(0, 3)),
    st.builds(ast.Weave, several(expressions, 2), maybe(words), maybe(words), several(words)),
    st.just(ast.Hole()),
)
runs = st.builds(ast.Run, names, arguments, maybe(names), maybe(names), several(names), output_to=maybe(texts))
statements = st.recursive(
    st.one_of(
        st.builds(
            ast.Step, words, maybe(names), maybe(several(expressions)), maybe(texts), maybe(types), maybe(names),
            body=several(operations, 2),
        ),
        st.builds(ast.Let, words, expressions, maybe(types)),
        st.builds(ast.Return, expressions),
        st.builds(ast.Use, names, arguments),
        st.builds(ast.Refine, expressions),
        st.builds(ast.Remember, expressions, maybe(names)),
        st.builds(ast.Recall, words | texts, maybe(names)),
        st.sampled_from([ast.Break(), ast.Continue()]),
        operations,
        runs,
    ),
    lambda inner: st.one_of(
        st.builds(ast.If, expressions, several(inner), several(inner, 2)),
        st.builds(ast.For, words, expressions, several(inner)),
        st.builds(ast.Par, several(inner)),
    ),
    max_leaves=4,
)  # fmt: skip
parameters = several(st.builds(ast.Parameter, words, types))
flows = st.builds(ast.Flow, words, parameters, maybe(types), several(statements, 4), maybe(st.just("doubt")))
declarations = st.one_of(
    runs,
    st.builds(ast.Let, words, expressions),
    st.builds(ast.TypeDef, words, parameters, maybe(st.just((-1.5, 2.0)))),
    st.builds(ast.Persona, words, several(texts), refuse_if=several(words), description=maybe(texts)),
    st.builds(ast.Anchor, words, maybe(words), on_violation=st.just("fallback"), violation_detail=texts),
    st.builds(ast.Intent, words, maybe(words), maybe(texts), maybe(types), maybe(shares.map(lambda x: round(x, 9)))),
    st.builds(ast.Tool, words, parameters=maybe(parameters), output_type=maybe(types)),
    st.builds(ast.Import, several(words, least=1), several(names, least=1)),
)


@settings(seeded, max_examples=200)
@given(several(declarations, 2), flows)
def test_printing_and_parsing_agree(others, flow):
    program = ast.Program((*others, flow))
    assert parse(unparse(program)) == program


PROGRAMS = [
    re.findall(r'"[^"]*"|\w+|\s+|.', path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("programs").glob("*.axon"))
]
NOISE = [
    *'{}()[]<>,.:=?"“\\\x00\ud800…-@',
    "/*",
    "->",
    "flow",
    "step",
    "else",
    "know",
    "where",
    "emit",
    "for",
    "1e9",
    "",
]


@settings(seeded, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_mutated_source_never_raises(random):
    pieces = list(random.choice(PROGRAMS))
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(pieces))
        pieces[at : at + random.choice([0, 1, 1, 3, 9])] = [random.choice(random.choice([NOISE, pieces]))]
    source = "".join(pieces[: random.choice([None, None, random.randrange(len(pieces))])])
    analysis = analyse(source, explain=True)
    found = analysis.diagnostics + [each for run in analysis.runs for each in check_run(run, analysis.definitions, {})]
    for each in found:
        assert 1 <= each.line <= source.count("\n") + 1
        assert each.code in str(each).encode().decode()
    if analysis.ok:
        assert parse(unparse(analysis.program)) == analysis.program
        assert structure(analysis.definitions, analysis.definitions).startswith("digraph")


@settings(seeded, max_examples=100)
@given(st.text())
def test_any_text_is_checked_and_highlighted(source):
    assert all(found.message for found in analyse(source).diagnostics)
    assert "<" not in re.sub(r"</?(pre|span)[^>]*>", "", highlight_html(source))

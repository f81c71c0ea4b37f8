"""Mistakes that would load and then mislead: each is named, and its remedy leaves nothing to report."""

import pytest

from axon_nb import AxonError, Evidence
from axon_nb.language import analyse
from axon_nb.language.diagnostics import edited

OFFER = "type Offer { euros: Float, terms: List<String> } "


def step(output):
    return f'{OFFER}flow F() {{ step A {{ ask: "a" output: {output} }} }}'


def reading(expression, output="Offer"):
    return f'{OFFER}flow F(doc: Document) {{ step Line {{ ask: "a" output: {output} }} let x = {expression} }}'


@pytest.mark.parametrize(
    ("source", "code", "wrong", "right"),
    [
        *(
            (step(wrong), "unknown-type", wrong, right)
            for wrong, right in {
                "bool": "Boolean",
                "float": "Float",
                "int?": "Integer?",
                "dict": "Json",
                "date": "Date",
                "list[str]": "List<String>",
                "List<string>": "List<String>",
                "Optional[int]": "Integer?",
                "Flaot": "Float",
                "Boolen": "Boolean",
                "Interger": "Integer",
                "Lsit<Ofer>": "List<Offer>",
            }.items()
        ),
        ("type T { n: int }", "unknown-type", "int", "Integer"),
        ("flow F(flag: bool) { }", "unknown-type", "bool", "Boolean"),
        ("flow F() { let n: int = 1 }", "unknown-type", "int", "Integer"),
        ('intent I { ask: "a" output: bool }', "unknown-type", "bool", "Boolean"),
        (reading("Line.ouput"), "unknown-field", "ouput", "output"),
        (reading("Line.ouput", "EntityMap"), "unknown-field", "ouput", "output"),
        (reading("Line.output.eurros", "Offer"), "unknown-field", "eurros", "euros"),
        (reading("Line.terms.lenght"), "unknown-field", "lenght", "length"),
        (reading("doc.nmae"), "unknown-field", "nmae", "name"),
        (reading('"at ${Line.eruos}"'), "unknown-field", "eruos", "euros"),
        (reading('"at ${Lien}"'), "unknown-name", "Lien", "Line"),
        (reading("Lien.output"), "unknown-name", "Lien", "Line"),
        (reading("doc.contians(1)"), "syntax", "contians", "contains"),
        ('flow Vet(x: String) { }\nVet("a")', "syntax", 'Vet("', 'run Vet("'),
        ("flow F(limit: Integer) { } run F(limt: 1)", "call-mismatch", "limt", "limit"),
        ("flow F(a: Boolean) { if a&&a { } }", "syntax", "&&", " and "),
        ("flow F(a: Boolean) { if a = 1 { } }", "syntax", "=", "=="),
        ("flow F() { step A { ask: 'it' } }", "syntax", "'it'", '"it"'),
        ("flow F() { step A { ask: “it” } }", "syntax", "“it”", '"it"'),
        ("flow F() { let a = 1; }", "syntax", ";", ""),
        ("persona P { tnoe: formal }", "unknown-field", "tnoe", "tone"),
        ("persona P { tone: fromal }", "invalid-value", "fromal", "formal"),
    ],
)
def test_the_remedy_writes_what_was_meant(source, code, wrong, right):
    (found,) = analyse(source).diagnostics
    assert found.code == code
    mended = edited(source, found.remedy.edits)
    assert mended == right.join(source.rsplit(wrong, 1))
    assert analyse(mended).diagnostics == []


@pytest.mark.parametrize(
    "source",
    [
        *map(step, ["EntityMap", "Clause", "Rate", "Data", "Object", "List<Party>", "Stream<Token>", "Offer2"]),
        reading("Line.parties", "EntityMap"),
        reading("[Line.confidence, Line.output.terms[0].length, doc.passages, Line.is_null]"),
        'type bool { yes: Boolean } flow F() { step A { ask: "a" output: bool } }',
        "flow F(n: Integer) -> Float { if n > 1 { return 1 } step A { output: RiskScore } }",
        'flow F() -> Summary { step A { ask: "a" } }',
    ],
)
def test_what_may_be_meant_is_left_alone(source):
    assert analyse(source).diagnostics == []


def test_the_count_and_names_of_a_runs_arguments():
    def said(call, **options):
        source = f"flow F(doc: Document, k: Integer?) {{ }} let two = 2 run F({call})"
        return [found.message for found in analyse(source, variables={"docs": "text"}, **options).diagnostics]

    assert said("docs") == said("k: two, docs") == said("", dry=True) == said("letter", dry=True) == []
    assert said("") == ["F is given no values, and also needs `doc`."]
    assert said("docs, 1, 2") == ["F takes 2 values, but is given 3."]
    assert said("dcos") == ["'dcos' is neither a variable nor the name of a source. Did you mean 'docs'?"]
    assert said("dcos", dry=True) == said("dcos")


TYPES = ["String", "Integer", "Float", "Boolean", "Document", "List<Integer>", "List<Document>", "Offer", "Any", "Memo"]
VALUES = ["word", "5", "yes", 5, 1, 2.5, 3.0, True, [], [1], ["word"], Evidence("quote", 1, "5")]


@pytest.mark.parametrize("type_", TYPES)
def test_an_argument_is_flagged_exactly_when_the_run_refuses_it(m, type_):
    m.define(f"{OFFER} flow F(x: {type_}) {{ return 1 }}")
    for value in VALUES:
        source = f"{OFFER} flow F(x: {type_}) {{ }} run F(x)"
        flagged = bool(analyse(source, variables={"x": value}).diagnostics)
        if isinstance(value, Evidence):
            value = m.evidence.add("quote", text="5")
        try:
            m.run("F", {"x": value})
        except AxonError:
            assert flagged or isinstance(value, Evidence), value
        else:
            assert not flagged, value

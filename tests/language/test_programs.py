"""Whole programs in AXON's own style load, and print back to the same tree."""

from pathlib import Path

import pytest

from axon_nb.language import analyse, check_run, explain, keywords, parse, syntax, unparse, walk

PROGRAMS = {path.stem: path.read_text("utf-8") for path in Path(__file__).with_name("programs").glob("*.axon")}


def definitions(name):
    return analyse(PROGRAMS[name]).definitions


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_loads_prints_and_is_explained(name):
    analysis = analyse(PROGRAMS[name], explain=True)
    assert [str(found) for found in analysis.diagnostics if found.severity == "error"] == []
    assert parse(unparse(analysis.program)) == analysis.program
    for definition in analysis.definitions.values():
        assert parse(unparse(definition)).items == (definition,)
    assert explain(analysis.runs[0], analysis.definitions).verdicts


def test_settings_keep_their_values():
    found = definitions("clinic")
    assert found["Nurse"].tone == "precise"
    assert found["Nurse"].refuse_if == ("speculation", "know", "diagnosis")
    assert (found["NoGuessing"].on_violation, found["NoGuessing"].violation_detail) == ("fallback", "escalate")
    assert found["Lookup"].effects == ("network", "stream:drop_oldest", "epistemic:believe", "legal:HIPAA.Privacy")
    assert {"shield Redact", "sandbox", "timeout 500ms"} <= set(found["Lookup"].guards)
    assert found["Mood"].range == (-1, 1)
    assert found["Mood"].where == "value != 0 and value.rounded >= -1"
    assert found["TriageApi"].flow.name == "Triage"
    assert found["TriageApi"].guards == ("shield Redact", "requires [chart.read]")


def test_run_takes_any_tokens_and_modifiers_in_any_order():
    (run,) = analyse(PROGRAMS["clinic"]).runs
    assert unparse(run.arguments[0].value) == "intake.json"
    assert run.arguments[1] == syntax.Argument("note", syntax.Literal('"chest pain" 3 *'))
    assert (run.mode, run.persona.name, run.context.name, run.effort) == ("know", "Nurse", "Ward", "max")
    assert run.on_failure_options == (("backoff", "exponential"), ("attempts", "3"))


def test_epistemic_blocks_are_hoisted_and_the_innermost_wins():
    found = definitions("research")
    assert [found[name].mode for name in ("Study", "Challenge", "Dream")] == ["believe", "doubt", "speculate"]


def test_operations_in_a_step():
    argue = definitions("research")["Study"].body[3]
    reason, use, validate = argue.body
    assert (reason.depth, reason.chain_of_thought, len(reason.given)) == (3, True, 2)
    assert [argument.name for argument in use.arguments] == ["query", "format"]
    assert (validate.against.name, validate.floor, validate.attempts) == ("Finding", 0.8, 2)
    assert argue.output.name == "Finding"


def test_only_flows_outside_the_core_refuse_to_run():
    analysis = analyse(PROGRAMS["platform"])
    blocked = {
        name: [each.keyword for each in walk(flow.body) if isinstance(each, syntax.Unsupported)]
        for name, flow in analysis.definitions.items()
        if isinstance(flow, syntax.Flow)
    }
    assert blocked == {
        "Settle": ["shield"],
        "Delegate": ["Scout"],
        "Browse": ["navigate"],
        "Talk": ["stream"],
        "Pause": ["yield"],
        "Plain": [],
    }
    assert check_run(analysis.runs[0], analysis.definitions, {}) == []
    assert analysis.definitions["Orders"].keyword == "axonstore"


@pytest.mark.parametrize("keyword", sorted(keywords.INFRASTRUCTURE))
def test_infrastructure_is_kept_by_name(keyword):
    analysis = analyse(f'{keyword} Thing {{ a: [1, {{ flow: x }}] b: "}}" }} type After')
    assert analysis.diagnostics == []
    assert [(name, type(each).__name__) for name, each in analysis.definitions.items()] == [
        ("After", "TypeDef"),
        ("Thing", "Infrastructure"),
    ][:: 1 if keyword in keywords.LOOSE else -1]


@pytest.mark.parametrize("keyword", sorted(keywords.OUTSIDE_CORE))
def test_statement_outside_the_core_is_named(keyword):
    analysis = analyse(f"flow F(x: T) {{ let y = x {keyword} x -> [y] {{ a: 1 }} by 2 }} type After")
    assert [(found.code, found.severity) for found in analysis.diagnostics] == [("not-runnable", "warning")]
    assert f"`{keyword}`" in analysis.diagnostics[0].message
    assert "After" in analysis.definitions


def test_keywords_are_names_where_no_keyword_fits():
    for word in sorted(
        (keywords.DECLARATIONS | keywords.STATEMENTS | keywords.OUTSIDE_CORE | keywords.CONNECTIVES) - {"not"}
    ):
        source = f"""type T {{ a: String {word}: String }}
            flow F({word}: T) {{ let {word} = {word}.{word}
            step {word} {{ given: {word} }} for {word} in {word} {{ }} }}"""
        analysis = analyse(source)
        assert analysis.diagnostics == [], word
        assert parse(unparse(analysis.program)) == analysis.program

"""What a kernel does for someone who types AXON: completion, findings, help, and advice that works as printed."""

import re
import sys

import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from axon_nb.commands.arguments import cell_parser, line_parsers, read_line
from axon_nb.editor.findings import findings
from axon_nb.language.diagnostics import Edit, edited
from axon_nb.runtime import functions
from tests.language.refactoring.programs import CARD, FIRING, QUOTE, TITLE
from tests.support import VET, vet
from tests.test_lesson import CHAIN

FLOW = '%%axon\nflow Vet(doc: Document) {\n    step Free { given: doc  ask: "Is it free?"  output: Boolean }\n}'


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """IPython in this process, before `%load_ext axon_nb`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}), colors="nocolor")
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.fixture
def shell(bare, fake):
    bare.run_line_magic("load_ext", "axon_nb")
    magics = bare.magics_manager.registry["AxonMagics"]
    magics.store, magics.model = ":memory:", fake
    with magics.session as session:
        session.evidence.add("quote", text="The price is 840 euros per tonne.")
        yield bare


def run(shell, cell, id=None):
    with capture_output() as captured:
        shell.run_cell(cell, cell_id=id)
    return "\n".join([captured.stdout, captured.stderr, *(output.data["text/plain"] for output in captured.outputs)])


def offered(shell, text):
    head, _, tail = text.partition("¦")
    with provisionalcompleter():
        return [found.text for found in shell.Completer.completions(head + tail, len(head))]


def fixed(text, finding):
    return edited(text, [Edit(**edit) for edit in finding["fix"]["edits"]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%%axon\nfl", ["flow"]),
        ("%%axon\nflow F(a: Off", ["Offer"]),
        ("%%axon\nflow F(a: Offer) { step S { giv¦ } }", ["given:"]),
        ("%%axon\nflow F(a: Offer) { step S { apply: Read¦ } }", ["ReadOffer"]),
        ("%%axon\nflow F() { step Gist { output: Offer }\n step S { given: Gi¦ } }", ["Gist"]),
        ("%%axon\nflow F() { step Gist { output: Offer }\n return Gist.output.e¦ }", ["euros_per_tonne", "ends_with"]),
        ("%%axon\nrun Vet([quo", ["quote"]),
        ("%%axon\nrun Vet(letter", ["letters"]),
        ("%%axon\nrun Vet(letters) constrained_by [", ["Sourced"]),
        ('%%axon\nflow F() { step S { ask: "pri', ["pri"]),  # and not Python's `print`
        ("%%axon --ch", ["--check"]),
        ("%axon wh", ["whatif", "why"]),
        ("%axon withdraw q", ["quote"]),
        ("x = %axon withdraw quote --r", ["--reason"]),
        ("%axon inline Vet B", ["Budget"]),
        ("%axon judgments n", ["needs_review"]),
    ],
)
def test_completion(shell, text, expected, monkeypatch):
    monkeypatch.setattr(functions, "by_name", {})  # other tests' modules define some
    run(shell, f"%%axon{VET}")
    shell.user_ns["letters"] = []
    assert offered(shell, text) == expected


def test_files_and_python_are_left_to_ipython(shell, tmp_path):
    (tmp_path / "offer.md").touch()
    shell.Completer.use_jedi = False
    assert "offer.md" in offered(shell, "%axon evidence off")
    assert "print" in offered(shell, "%axon runs\npri")


@pytest.mark.parametrize(
    ("text", "marked", "mended"),
    [
        (f"# Vetting\n{FLOW}", "%%axon", FLOW.replace("\n", "\n# Vetting\n", 1)),
        (f"%load_ext axon_nb\n{FLOW}", "%%axon", FLOW),
        (FLOW[1:], "%axon", FLOW),
        (FLOW.removeprefix("%%axon\n"), "flow Vet(doc: Document) {", FLOW),
        (FLOW.replace("Boolean", "Boolaen"), "Boolaen", FLOW),
        (FLOW.replace("axon", "axon --chek"), "--chek", FLOW.replace("axon", "axon --check")),
        (f"\n\n{FLOW}\nrun Vet(qoute)", "qoute", f"\n\n{FLOW}\nrun Vet(quote)"),
        ("%%axon withdraw quote", "%%axon", "%axon withdraw quote"),
        ("x = 1\n%axon witdraw quote", "witdraw", "x = 1\n%axon withdraw quote"),
    ],
)
def test_a_finding_marks_the_mistake_and_its_fix_mends_it(shell, text, marked, mended):
    (finding,) = findings({"text": text}, shell)
    assert (text[finding["start"] : finding["end"]], fixed(text, finding)) == (marked, mended)
    assert findings({"text": mended}, shell) == []


@pytest.mark.parametrize(
    "text", ['source = """\n%%axon\n%axon nothing\n"""', f"%%writefile cell.txt\n{FLOW}", "%%axon sql\nselect 1"]
)
def test_text_that_is_no_axon_has_no_finding(shell, text):
    assert findings({"text": text}, shell) == []


def test_checking_while_typing_opens_no_store_and_defines_nothing(bare, tmp_path):
    assert [found["code"] for found in findings({"text": f"{FLOW}\nrun Vet(letter)"}, bare)] == ["not-loaded"]
    bare.run_line_magic("load_ext", "axon_nb")
    assert findings({"text": FLOW}, bare) == []
    assert offered(bare, "%%axon\nrun V") == ["V"]
    assert list(tmp_path.glob("*.duckdb*")) == []


def test_without_the_extension_a_syntax_error_is_followed_by_its_cause(shell):
    assert "works only as the first line" in run(shell, f"# Vetting\n{FLOW}")
    assert "Write `%%axon`" in run(shell, FLOW[1:])


def test_line_numbers_count_the_blank_lines_above_the_magic(shell):
    assert "line 5, column" in run(shell, "\n\n" + FLOW.replace("Boolean", "bool"))


@pytest.mark.parametrize("parser", line_parsers().values(), ids=list(line_parsers()))
def test_the_example_in_a_commands_help_is_right(parser):
    name, _ = read_line(parser.example.removeprefix("%axon"))
    assert f"example:\n  %axon {name}" in parser.format_help()


def test_help_as_we_advise_typing_it(shell):
    assert all(text in run(shell, "%%axon --help") for text in ("--fresh", "example:"))
    assert all(text in run(shell, "%%axon?") for text in ("--fresh", "withdraw"))


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ("run Vet(quote, quote)", "is given 2"),
        ("run Vet(12)", "gets an Integer"),
        ("run Vet(qoute)", "Did you mean 'quote'"),
    ],
)
def test_check_looks_at_a_runs_arguments(shell, rest, code):
    assert code in run(shell, f"{FLOW.replace('axon', 'axon --check')}\n{rest}")


def test_a_cycle_is_drawn_beside_another_flow(shell):
    source = "flow A() { step S { apply: B } } flow B() { step T { apply: A } } " + TITLE
    with capture_output() as captured:
        shell.run_cell(f"%%axon --check\n{source}")
    (picture,) = [str(output.data) for output in captured.outputs if "<svg" in str(output.data)]
    assert [name for name in ("A", "B", "Title") if not re.search(rf">(flow )?{name}\b", picture)] == []


@pytest.mark.parametrize(("code", "source"), FIRING, ids=[code for code, _ in FIRING])
@pytest.mark.parametrize("options", ["--check --explain", "--explain", "--strict --explain"])
def test_each_printed_command_works_as_printed_and_they_end_in_a_clean_check(shell, code, source, options):
    shown = run(shell, f"%%axon {options}\n{source}")
    assert f"[{code}]" in shown and "Try %axon" in shown
    for _ in range(20):
        if not (command := re.search(r"Try (%axon .*)", shown)):
            break
        shell.rl_next_input = None
        said = run(shell, command[1])
        assert shell.rl_next_input, said
        shown = run(shell, re.sub(r"\A%%axon$", f"%%axon {options}", shell.rl_next_input, flags=re.MULTILINE))
    left = re.findall(r"(?:error|warning|hint) \[(.*?)\]", shown)
    assert left == (["clean-interface"] if source is QUOTE else [])


def test_a_flow_that_its_own_cell_no_longer_declares_is_no_repeat(shell):
    run(shell, f"%%axon\n{TITLE}", id="one")
    renamed = f"%%axon\n{TITLE.replace('flow Title', 'flow Heading')}"
    assert findings({"text": renamed, "cell": "one"}, shell) == []
    assert [found["code"] for found in findings({"text": renamed, "cell": "two"}, shell)] == ["repeated-step"]


def test_a_rewrite_is_of_the_latest_cell_about_the_flow(shell):
    run(shell, f"%%axon --check\n{TITLE}\n{CARD}")
    run(shell, f"%%axon\n{TITLE}\n{CARD.replace('blurb', 'slogan')}")
    run(shell, "%axon inline Card Name")
    assert shell.rl_next_input.startswith("%%axon\n") and "slogan" in shell.rl_next_input


def test_a_cell_is_graded_and_its_rewrite_is_graded_too(shell):
    assert "No exercise is called" in run(shell, f"%%axon --grade collapse_the_chain\n{CHAIN}")
    run(shell, "from notebooks.exercises import collapse_the_chain")
    assert "Not yet" in run(shell, f"%%axon --grade collapse_the_chain --into solved\n{CHAIN}")
    run(shell, "%axon inline Review S")
    assert ("Solved." in run(shell, shell.rl_next_input), shell.user_ns["solved"]) == (True, True)


@pytest.mark.parametrize("call", ["%%axon\nrun Fails()", "session.run('Fails')", "outer()"])
def test_a_failure_shows_none_of_our_frames(shell, call):
    run(shell, "%%axon\nflow Fails() { par { use Broken } }")
    run(shell, "from axon_nb import agentic_function, tool\nsession = %axon session")
    run(shell, "@tool\ndef Broken(): raise problem\n@agentic_function\ndef outer(runtime=None): return Broken()")
    shell.user_ns["problem"] = ValueError("no price")
    shown = run(shell, call)
    assert "raise problem" in shown and "no price" in shown and "axon_nb" not in shown
    shell.user_ns["problem"] = KeyboardInterrupt()
    assert run(shell, call).strip().splitlines()[0] == "Stopped. Finished steps are kept."


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("quote  # the supplier's own", ["quote"]),
        ("quote audit #note", ["quote", "audit"]),
        ("quote // a note", ["quote"]),
        ("offer.md#3fa2 '#1' \"a # b\"", ["offer.md#3fa2", "#1", "a # b"]),
        (
            "C:\\deals\\a.md //server/a.md [1]*.md a'b c'd ''",
            ["C:\\deals\\a.md", "//server/a.md", "[1]*.md", "ab cd", ""],
        ),
        ('["a", "b c"] {"it\'s": 1} # JSON', ['["a", "b c"]', '{"it\'s": 1}']),
    ],
)
def test_the_words_of_a_command(line, words):
    assert read_line(f"whatif {line}")[1].off == words


def test_a_command_may_end_in_a_comment(shell):
    assert cell_parser().read("--check  # don't run").check
    assert findings({"text": "%axon whatif quote  # it's --old"}, shell) == []
    assert run(shell, "%axon whatif quote  # note") == run(shell, "%axon whatif quote")
    assert "quotation mark is not closed" in run(shell, "%axon whatif 'quote")


@pytest.mark.parametrize("step", ["Gist", "Gits"])
def test_a_repair_lists_the_judgments_to_choose_from_and_waits_for_the_choice(shell, step):
    session = shell.run_line_magic("axon", "session")
    docs = [session.evidence.add(name, text=f"About {name}.") for name in ("a", "b", "new_a", "new_b")]
    session.define('flow Each(docs: List<Document>) { for doc in docs { step Gist { given: doc ask: "Sum up." } } }')
    session.run("Each", {"docs": docs[:2]})
    said = run(shell, f"%axon repair --replace a=new_a b=new_b --insufficient {step}")
    [id] = re.findall(r"^  (\w+)  Gist \[new_b\]", said, re.MULTILINE)
    assert "Gist [new_a]" in said
    assert "Repair (applied)" in run(shell, f"%axon repair --insufficient {id} --apply")
    outcomes = {one.label: one.outcome for one in session.judgments("current") if one.step == "Gist"}
    assert outcomes == {"Gist [new_a]": "completed", "Gist [new_b]": "insufficient"}


def test_a_value_of_the_wrong_type_is_told_what_would_fit(shell):
    vet(shell.run_line_magic("axon", "session"))
    said = run(shell, "%axon fork Vet Price --value 965")
    assert 'expected a record such as {"euros_per_tonne": 1}, got 965.' in said
    run(shell, '%axon fork Vet Price --value {"euros_per_tonne": 1} --into forked')
    assert shell.user_ns["forked"].judgments[1].value.euros_per_tonne == 1


@pytest.mark.parametrize(
    ("type_", "value", "said"),
    [
        ("Float", "cheap", "expected a number, got 'cheap'"),
        ("Integer?", "2.5", "expected a whole number, got 2.5"),
        ("Boolean", "perhaps", "expected true or false, got 'perhaps'"),
        ("String", "3", "expected text, got 3"),
        ("Stance", "maybe", "expected 'for' or 'against', got 'maybe'"),
        ("RiskScore", "7", "expected 1 or less, got 7"),
        ("Date", "soon", "expected a day of the calendar, written as YYYY-MM-DD"),
        ("Offer", '{"euro": 1}', "euros: it is missing"),
        ("Offer", '{"euros": [1]}', "euros: expected a number, got [1]"),
    ],
)
def test_a_mismatch_is_put_in_the_languages_words(shell, fake, type_, value, said):
    fake.replies["A"] = None
    types = 'type Stance = "for" | "against" type Offer { euros: Float }'
    run(shell, f'%%axon\n{types} flow F() {{ step A {{ ask: "a" output: {type_} }} }} run F()')
    for command in (f"fork F A --value {value}", f"correct A {value}"):
        assert f": {said}." in run(shell, f"%axon {command}")

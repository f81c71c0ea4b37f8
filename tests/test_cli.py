import json

import pytest

from axon_nb import example
from axon_nb.cli import main
from tests.support import SMALL, VET

GOOD = 'flow F() { step A { ask: "a" } }'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.axon").write_bytes(b"\xef\xbb\xbf" + GOOD.replace(" {", "\r\n\t{").encode())
    (tmp_path / "bad.axon").write_text('step A { ask: "a" }')
    (tmp_path / "warned.axon").write_text("flow F() { step A { apply: Later } }")
    (tmp_path / "latin.axon").write_bytes('let a = "año"'.encode("cp1252"))


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ("good.axon", 0, "no problems"),
        ("warned.axon", 0, "warning [unknown-name]"),
        ("--strict warned.axon", 1, "error [unknown-name]"),
        ("good.axon bad.axon", 1, "bad.axon:1:1: error [top-level-step]"),
        ("missing.axon bad.axon", 2, "no such file"),
        ("latin.axon", 2, "not UTF-8"),
        (".", 2, "Cannot read"),
    ],
)
def test_check(capsys, arguments, code, said):
    assert main(["check", *arguments.split()]) == code
    assert said in "".join(capsys.readouterr())


def test_check_as_json(capsys):
    assert main(["check", "--format", "json", "bad.axon", "missing.axon"]) == 2
    assert [(d["code"], d["line"]) for d in json.loads(capsys.readouterr().out)] == [
        ("top-level-step", 1),
        ("unreadable", 1),
    ]


def test_run_on_the_embedded_model_and_again_from_the_store(tmp_path, capsys):
    (tmp_path / "vet.axon").write_text(VET + "run Vet(docs) constrained_by [Sourced]")
    (tmp_path / "quote.md").write_text("The price is 840 euros per tonne.")
    (tmp_path / "tools.py").write_text(
        "from axon_nb import tool\n@tool\ndef WithinBudget(offer):\n    return offer.euros_per_tonne < 900"
    )
    arguments = ["run", "vet.axon", "--evidence", "quote.md", "--tools", "tools.py", "--model", SMALL]
    assert main([*arguments, "--dry"]) == 0
    assert "1 model call to make" in capsys.readouterr().out
    for calls in (1, 0):
        assert main([*arguments, "--format", "json"]) == 0
        result = json.loads(capsys.readouterr().out)
        assert (result["value"], result["model_calls"]) == (True, calls)


@pytest.mark.parametrize(
    ("file", "code", "said"), [("good.axon", 1, "no `run`"), ("bad.axon", 1, "^"), ("no.axon", 2, "no such")]
)
def test_run_with_bad_input(capsys, file, code, said):
    assert main(["run", file]) == code
    assert said in capsys.readouterr().err


def test_prefetch(capsys):
    assert main(["prefetch", "--model", SMALL]) == 0
    assert "Ready to work offline" in capsys.readouterr().out
    assert main(["prefetch", "--model", "local:./nowhere"]) == 1
    assert "nowhere" in capsys.readouterr().err


def test_a_second_demo_writes_files_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / example.unused_names()[1]).write_text("An earlier memo.")
    assert example.unused_names() == ["axon-demo-2.html", "axon-demo-2.docx", "axon-demo-2-changes.docx"]

"""Sources whose files Python wrote, and those that only came to be on disk at such a time."""

import os
import re
import time
from pathlib import Path

import pytest

from axon_nb import Insufficient
from axon_nb.runtime.python import files
from axon_nb.runtime.python.top_level import _worlds
from tests.dataflow.notebooks import add, notebook, prompts, run_cells

ASK = "ask(s.evidence['memo'], 'So?')"
WRITERS = {
    "a total": ["pathlib.Path('memo.txt').write_text(f'In all {sum(map(price, docs))}.')"],
    "an open file": ["with open('memo.txt', 'w') as file:\n    for doc in docs:\n        print(price(doc), file=file)"],
    "a table": ["table = pd.DataFrame({'p': [price(doc) for doc in docs]})", "table.to_string('memo.txt')"],
    "texts": ["pathlib.Path('memo.txt').write_text(' '.join(doc.text.upper() for doc in docs))"],
    "a library that had the results before": [
        "import io\nbuffer = io.StringIO()\nbuffer.writelines([summary(doc) + ' ' for doc in docs])",
        "pathlib.Path('memo.txt').write_text(buffer.getvalue())",
    ],
    "a recorded function": [
        "@agentic_function\ndef save(docs):\n    pathlib.Path('memo.txt').write_text(str(sum(map(price, docs))))",
        "save(docs)",
    ],
}
LOADERS = ["s.evidence.load('memo.txt')", "s.evidence.add('memo', path='memo.txt')"]


def asked(judgments):
    return [prompt for prompt in prompts(judgments) if prompt.endswith("So?")]


@pytest.mark.parametrize("load", LOADERS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_was_written_from_results_rests_on_them(shell, writer, load):
    cells = [*WRITERS[writer], load, ASK]
    with notebook(shell) as (session, model):
        run_cells(shell, *cells)
        assert asked(session.what_if("d").needs_review)
        session.withdraw("d")
        sent = len(model.asked)
        with pytest.raises(Insufficient, match="Python made the source 'memo'"):
            run_cells(shell, load, "ask(s.evidence['memo'], 'And?')")
        assert len(model.asked) == sent
        run_cells(shell, "docs = docs[:3]", *cells)
        assert asked(session.judgments("current")) and not session.judgments("needs_review")


@pytest.mark.parametrize("inside", ["def work():", "@agentic_function\ndef work():"])
def test_a_file_that_one_statement_writes_and_loads(shell, inside):
    with notebook(shell) as (session, _):
        run_cells(shell, "\n    ".join([inside, *WRITERS["a total"], LOADERS[0], ASK]), "work()")
        assert asked(session.what_if("d").needs_review)


def test_a_grid_over_a_folder_of_such_files(shell):
    write = "for doc in docs:\n    pathlib.Path('notes', f'on-{doc.name}.txt').write_text(summary(doc))"
    Path("notes").mkdir()
    with notebook(shell) as (session, _):
        run_cells(shell, write, "grid = s.grid('g', over='notes', ask={'why': 'So?'})")
        add(session, "d", 5)
        assert shell.user_ns["grid"]["on-d", "why"].status == "needs_review"


@pytest.mark.parametrize(
    "write",
    [
        "pathlib.Path('memo.txt').write_text('From the post.')",
        "with open('memo.txt', 'w') as file:\n    file.write('From the post.')",
        "with open('memo.txt', 'w') as file:\n    file.write('The price is 920 euros.')",
    ],
)
def test_a_file_that_is_written_after_results_went_to_a_library_rests_on_none(shell, write):
    quote = "@agentic_function\ndef quote(doc):\n    return doc.text[:23]"
    with notebook(shell) as (session, _):
        run_cells(shell, quote, "import heapq\nheapq.nlargest(1, map(quote, docs))", "import time\ntime.sleep(0.05)")
        run_cells(shell, write, LOADERS[0], ASK)
        assert asked(session.what_if("d").unaffected)


def test_a_file_from_before_or_after_that_statement_rests_on_none(shell):
    for name, shift in (("memo", -60), ("later", 60)):
        Path(f"{name}.txt").write_text(f"From the post, {name}.")
        os.utime(f"{name}.txt", (time.time() + shift,) * 2)
    with notebook(shell) as (session, _):
        run_cells(shell, "pathlib.Path('out').write_text(str(sum(map(price, docs))))")
        run_cells(shell, "for one in s.evidence.load('*.txt'):\n    ask(one, 'So?')")
        assert len(asked(session.what_if("d").unaffected)) == 2


def test_a_download_beside_a_log_of_results_is_not_barred_once_its_cell_has_run_again(shell, tmp_path):
    fetch = """
for doc in docs:
    pathlib.Path('log').write_text(summary(doc))
    if not pathlib.Path('memo.txt').exists():
        pathlib.Path('memo.txt').write_text('From the post.')
"""
    with notebook(shell, store=tmp_path / "a.duckdb") as (session, _):
        run_cells(shell, fetch, LOADERS[0], ASK)
        session.withdraw("d")
        time.sleep(0.05)
        run_cells(shell, "docs = docs[:3]", fetch, LOADERS[0], ASK)
        assert asked(session.judgments("current")) and not session.judgments("needs_review")


def test_a_withdrawn_sources_summary_that_is_left_on_disk_stays_barred(shell):
    write = "for doc in docs:\n    pathlib.Path(f'on-{doc.name}.txt').write_text(summary(doc))"
    with notebook(shell) as (session, model):
        run_cells(shell, write, "s.evidence.load('on-*.txt')")
        session.withdraw("d")
        time.sleep(0.05)
        run_cells(shell, "docs = docs[:3]", write, "s.evidence.load('on-*.txt')", "ask(s.evidence['on-a'], 'So?')")
        with pytest.raises(Insufficient, match=r"'on-d'.* withdraw it"):
            run_cells(shell, "ask(s.evidence['on-d'], 'So?')")
        assert not any("MARK_D" in prompt and prompt.endswith("So?") for prompt in model.asked)


def test_a_file_that_a_person_has_edited_since_still_rests_on_them(shell):
    with notebook(shell) as (session, _):
        run_cells(shell, *WRITERS["a total"], LOADERS[0])
        time.sleep(0.05)
        Path("memo.txt").write_text(Path("memo.txt").read_text() + " That is a lot.")
        run_cells(shell, "s.evidence.refresh()", ASK)
        assert session.evidence["memo"].version == 2 and asked(session.what_if("d").needs_review)


def test_after_a_restart_it_stays_barred_until_the_cell_that_is_named_has_run(shell, tmp_path):
    [write] = WRITERS["a total"]
    with notebook(shell, store=tmp_path / "a.duckdb") as (session, _):
        run_cells(shell, write)
        writer = len(shell.user_ns["In"]) - 1
        run_cells(shell, LOADERS[0], ASK)
        session.withdraw("d")
    _worlds.clear()  # which a new kernel does not have
    with notebook(shell, {}, store=tmp_path / "a.duckdb") as (session, _):
        with pytest.raises(Insufficient, match=re.escape(f"(cell [{writer}])")):
            run_cells(shell, LOADERS[0], ASK)
        run_cells(shell, "docs = [s.evidence[name] for name in 'abc']", write, LOADERS[0], ASK)
        assert "In all 1683." in asked(session.judgments("current"))[0] and not session.judgments("needs_review")


def test_too_many_files_rest_on_the_results_that_they_hold_and_are_untracked(shell, monkeypatch):
    monkeypatch.setattr(files, "MOST_PAIRS", 15)
    write = "for doc in docs:\n    pathlib.Path(f'on-{doc.name}.txt').write_text(summary(doc))"
    with notebook(shell) as (session, _):
        run_cells(shell, write, "for note in s.evidence.load('on-*.txt'):\n    ask(note, 'So?')")
        preview = session.what_if("d")
        assert (len(asked(preview.needs_review)), len(asked(preview.untracked))) == (1, 3)

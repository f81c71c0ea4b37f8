import errno
import html
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import MarkdownIt

from axon_nb import AxonError, Policy, Reply, Session, checks
from axon_nb import files as targets
from axon_nb.publish import prepare
from tests.support import add, run, vet

ANY = Policy("review")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "report.md"


@pytest.fixture
def ok(m):
    vet(m)
    return m.accept("Price", ANY)


def test_prepare_writes_nothing_and_commit_writes_once(m, ok, out):
    change = m.prepare(ok, out, title="Vetting")
    assert os.listdir(out.parent) == [] and "+**Price**: euros_per_tonne: 840 [1]" in change.diff
    assert m.prepare("Price", out, title="Vetting") == change and prepare.pending(m._engine.reader) == [change]
    assert "Nothing has been written" in repr(change) and "840" in change._repr_html_()
    done = change.commit()
    assert (done.outcome, done.written, os.listdir(out.parent)) == ("committed", [out], ["report.md"])
    assert out.read_text() == (
        f"# Vetting\n\n<!-- judgment {ok.judgment.id} -->\n\n**Price**: euros_per_tonne: 840 [1]  \n"
        "Question: What is the price per tonne?  \n"
        "*Accepted under policy “review”, version 1.*\n\n[1] “840 euros” (quote, version 1, characters 13–22)\n"
    )
    again = m.prepare(ok, out, title="Vetting")
    assert (again.diff, again.commit().outcome) == ("", "already_committed")
    out.write_text("Mine.")
    assert change.commit().outcome == "already_committed" and out.read_text() == "Mine."
    assert prepare.pending(m._engine.reader) == []


@pytest.mark.parametrize("existed", [False, True])
def test_an_edit_after_prepare_is_a_conflict(m, ok, out, existed):
    if existed:
        out.write_text("Old.")
    change = m.prepare(ok, out)
    assert ("Committing replaces all of it" in repr(change)) == existed
    out.write_text("Mine.")
    assert change.commit(overwrite=True).outcome == "conflict" and out.read_text() == "Mine."
    assert "-Mine.\n" in m.prepare(ok, out).diff


def test_an_edit_while_the_draft_is_written_is_a_conflict(m, ok, out, monkeypatch):
    stage = targets.stage
    monkeypatch.setattr(targets, "stage", lambda *arguments: (stage(*arguments), out.write_text("Mine.")))
    assert m.prepare(ok, out).commit().outcome == "conflict"
    assert out.read_text() == "Mine." and os.listdir(out.parent) == ["report.md"]


def test_an_edit_since_the_last_commit_is_given_up_only_on_request(m, ok, out):
    m.prepare(ok, out).commit()
    assert m.prepare(ok, out, title="Second").commit().outcome == "committed"
    out.write_text(out.read_text() + "Mine.\n")
    change = m.prepare(ok, out, title="Third")
    assert "that would be lost" in change.diff and "-Mine." in change.diff
    assert change.commit().outcome == "conflict" and "Mine." in out.read_text()
    assert change.commit(overwrite=True).outcome == "committed" and "Mine." not in out.read_text()


def test_an_edited_file_that_is_moved_aside_is_written_anew(m, ok, out):
    m.prepare(ok, out).commit()
    out.write_text("Mine.")
    change = m.prepare(ok, out, title="Second")
    assert change.overwrites and "Move the file aside" in change.commit().reason
    mine = out.rename(out.with_name("mine.md"))
    assert change.commit().outcome == "committed"
    assert (mine.read_text(), out.read_text()[:8]) == ("Mine.", "# Second")


def test_a_change_names_the_paragraphs_that_it_drops(m, ok, out):
    budget = m.accept("Budget", ANY)
    m.prepare([ok, budget], out).commit()
    change = m.prepare(budget, out)
    assert not change.overwrites and "report.md would lose 1 paragraph: Price (quote)." in repr(change)
    assert m.prepare([budget, ok], out).losses == []


def test_a_published_paragraph_says_that_it_is_out_of_date(m, ok, out):
    m.prepare(ok, out).commit()
    [paragraph] = m.published()
    assert paragraph.problem is None
    m.withdraw("quote")
    assert "paragraph 1 (Price) is out of date: it needs review: quote is withdrawn" in repr(m.published())
    m.repair().apply()
    assert paragraph.problem == "it is superseded"


@pytest.mark.parametrize("name", ["out.xlsx", "out.PDF", "out.csv"])
def test_markdown_is_not_written_under_another_formats_name(m, ok, out, name):
    with pytest.raises(AxonError, match="A report is Markdown"):
        m.prepare(ok, out.with_name(name))


@pytest.mark.parametrize(
    "upset",
    [
        lambda s: s.withdraw("quote"),
        lambda s: add(s, quote="The price is 990 euros per tonne."),
        lambda s: s.reject("Price"),
        lambda s: s.correct("Price", {"euros_per_tonne": 1}),
        lambda s: s.declare(Policy("review", version=2)),
        lambda s: (s.confirm("Price"), s.withdraw("quote")),
        lambda s: prepare.pending(s._engine.reader)[0].discard(),
    ],
)
def test_the_evidence_is_checked_after_the_permission(m, ok, out, upset):
    change = m.prepare(ok, out)
    assert change.commit(authorize=lambda change: (upset(m), True)[1]).outcome == "stale"
    assert not out.exists() and repr(change).startswith("Stale")


def test_an_upheld_judgment_does_not_quote_a_withdrawn_source(m, ok, out):
    m.prepare(ok, out).commit()
    assert len(prepare.reached(m._engine.reader, [], ["quote"])[0]) == 1
    m.withdraw("quote")
    m.confirm("Price")
    assert m.prepare(ok, out).commit().outcome == "committed" and "840 euros" not in out.read_text()


def test_authorize_is_asked_at_each_attempt(m, ok, out):
    change, asked = m.prepare(ok, out), []
    assert change.commit(authorize=asked.append).outcome == "denied" and asked == [change]
    assert change.commit(authorize=lambda change: False).outcome == "denied"
    with pytest.raises(ZeroDivisionError):
        change.commit(authorize=lambda change: 1 / 0)
    assert not out.exists()
    assert change.commit(authorize=lambda change: True).outcome == "committed"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
@pytest.mark.parametrize("locked", ["file", "folder"])
def test_the_file_system_is_asked_too(m, ok, out, locked):
    out.write_text("Old.")
    change, place = m.prepare(ok, out), out if locked == "file" else out.parent
    place.chmod(0o550)
    assert change.commit().outcome == "denied" and out.read_text() == "Old."
    place.chmod(0o750)
    mode = out.stat().st_mode
    assert change.commit(overwrite=True).outcome == "committed" and out.stat().st_mode == mode


def test_a_link_is_followed_when_prepared_and_not_later(m, ok, out):
    link, other = out.with_name("link.md"), out.with_name("other.md")
    link.symlink_to(out)
    assert m.prepare(ok, link).commit().written == [out] and link.is_symlink()
    change = m.prepare(ok, other)
    other.symlink_to(out.with_name("elsewhere.md"))
    assert change.commit().outcome == "conflict" and not other.exists()


def test_targets_that_are_no_reports_are_refused(s, out):
    vet(s)
    out.write_text("A source.")
    s.evidence.add("mine", path=out)
    (binary := out.with_name("a.bin")).write_bytes(b"\0\1")
    for target in (None, "", [], out.parent, out, out / "under.md", binary, s.path, 3):
        with pytest.raises(AxonError):
            s.prepare(s.accept("Price", ANY), target)


def test_one_obstacle_keeps_every_target_unwritten(m, ok, out):
    second = out.parent / "new" / "second.md"
    change = m.prepare({second: m.accept("Budget", ANY), out: ok})
    out.write_text("Mine.")
    done = change.commit()
    assert (done.outcome, done.written, second.exists()) == ("conflict", [], False)
    out.unlink()
    assert change.commit().written == [second, out] and "Budget" in second.read_text()


def test_a_failure_midway_is_partial_and_a_retry_writes_the_rest(m, ok, out, monkeypatch):
    second, swap = out.with_name("second.md"), targets.swap
    change = m.prepare(ok, [out, second])

    def failing(path, *rest):
        if path == second:
            raise OSError(errno.EIO, "Input/output error")
        return swap(path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(targets, "swap", failing)
        done = change.commit()
    assert (done.outcome, done.written, done.unwritten) == ("partial", [out], [second])
    assert "Input/output error" in repr(done) and os.listdir(out.parent) == ["report.md"]
    first = out.stat().st_ino
    assert change.commit().outcome == "committed" and second.exists() and out.stat().st_ino == first


def test_a_what_if_reaches_paragraphs_and_pending_changes(m, ok, out):
    def reached(source):
        return prepare.reached(m._engine.reader, [judgment.id for judgment in m.what_if(source).needs_review])

    safe = m.accept(run(m, 'step Safe { given: doc ask: "Sum up." }', doc=m.evidence["audit"]), ANY)
    overtaken, change = m.prepare(ok, out), m.prepare([safe, ok], out)
    assert reached("quote") == ([], [overtaken, change])
    change.commit()
    [paragraph], changes = reached("quote")
    assert (paragraph.number, paragraph.judgment, changes) == (2, ok.judgment, [])
    assert repr(paragraph).endswith("report.md, paragraph 2 (Price)") and paragraph.text.startswith("**Price**")
    m.prepare(safe, out).commit()
    assert reached("quote") == ([], [])


HOSTILE = [
    "<script>alert(1)</script> &amp; *a* _b_ `c` ~~d~~ $5 or $6 \\",
    "# Heading",
    "[^1]: forged",
    "[1]: forged",
    "![x](y) [link](z) <!-- judgment 0 --> http://example.org www.example.org",
    "1. one",
    "- two",
    "===",
    "```",
    "> a | b",
    ":-- | --",
]


def test_text_stays_text(m, fake, out):
    text = "\n\n    ".join(HOSTILE)
    fake.replies["S"] = Reply(text, cites=[text])
    claim = run(m, 'step S { given: doc ask: "Copy." }', doc=m.evidence.add("<i>*x*", text=text))
    m.prepare(m.accept(claim, Policy("<b>*p*")), out, title="<u>t</u>\n# x").commit()
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(out.read_text())
    assert re.findall(r"<(?!/|br)([\w!]+)", rendered) == ["h1", "!", "p", "strong", "em", "p"]
    assert all(html.unescape(rendered).count(line) >= 2 for line in HOSTILE)


def test_pending_changes_outlive_the_kernel_and_a_move(tmp_path, fake):
    with Session(tmp_path / "a" / "axon.duckdb", fake) as s:
        ok = s.accept(vet(s)[0], ANY)
        kept, dropped = s.prepare(ok, tmp_path / "a" / "kept.md"), s.prepare(ok, tmp_path / "a" / "dropped.md")
        dropped.discard()
    shutil.move(tmp_path / "a", tmp_path / "b")
    with Session(tmp_path / "b" / "axon.duckdb", fake) as s:
        [change] = prepare.pending(s._engine.reader)
        assert change == kept and "+**Budget**: True" in change.diff
        assert change.commit().written == [tmp_path / "b" / "kept.md"]
        with pytest.raises(AxonError, match="already committed"):
            change.discard()


def test_two_kernels_commit_once_and_see_each_other(s, fake, out):
    ok = s.accept(vet(s)[0], ANY)
    change, later = s.prepare(ok, out), s.prepare(ok, out.with_name("later.md"))
    with Session(s.path, fake) as other, ThreadPoolExecutor() as pool:
        both = [change, prepare.pending(other._engine.reader)[0]]
        assert sorted(pool.map(lambda one: one.commit().outcome, both)) == ["already_committed", "committed"]
        other.withdraw("quote")
        assert later.commit().outcome == "stale"


KILLED = """
import os, signal, sys
from axon_nb import Session, files
from axon_nb.publish import prepare

def swap(*arguments, real=files.swap):
    if sys.argv[2] == "after":
        real(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

files.swap = swap
prepare.pending(Session(sys.argv[1])._engine.reader)[0].commit(overwrite=True)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize(("moment", "outcome"), [("before", "committed"), ("after", "already_committed")])
def test_a_kill_and_a_retry_write_once(s, out, moment, outcome):
    out.write_text("Old.")
    change = s.prepare(s.accept(vet(s)[0], ANY), out)
    assert subprocess.run([sys.executable, "-c", KILLED, s.path, moment]).returncode == -signal.SIGKILL
    after_kill = out.stat().st_ino
    assert (out.read_text() == "Old.") == (moment == "before")
    assert (prepare.pending(s._engine.reader) == [change]) == (moment == "before")
    assert len(prepare.published(s._engine.reader)) == (moment == "after")
    assert [change.commit(overwrite=True).outcome, change.commit().outcome] == [outcome, "already_committed"]
    assert (out.stat().st_ino == after_kill) == (moment == "after")
    assert out.read_text().count("**Budget**") == 1 and os.listdir(out.parent) == ["report.md"]
    assert s.sql("select count(*) from events where kind = 'written'").fetchone() == (1,)


def test_running_the_cells_again_after_a_crash_leaves_no_draft(m, ok, out, monkeypatch):
    change, swap = m.prepare(ok, out), targets.swap
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(targets, "swap", lambda *arguments: (swap(*arguments), sys.exit()))
        patch.setattr(targets, "remove", lambda draft: None)
        change.commit()
    assert len(os.listdir(out.parent)) == 2
    assert m.prepare(ok, out).commit().outcome == "already_committed" and os.listdir(out.parent) == ["report.md"]
    out.unlink()
    assert change.commit().outcome == "committed" and out.exists()


def test_a_purge_takes_the_report_out_of_the_store_and_leaves_the_file(s, out):
    vet(s)
    ok = s.accept("Price", Policy("review", [checks.ask_model("Sound?", lambda request: True)]))
    s.prepare(ok, out).commit()
    later = s.prepare(ok, out.with_name("later.md"))
    impact = s.what_if("quote")
    assert ([p.judgment for p in impact.paragraphs], impact.pending) == ([ok.judgment], [later])
    quoting = "select count(*) from log.texts where contains(text, '840 euros')"
    assert s.sql(quoting).fetchone() >= (3,)
    s.purge("quote")
    assert s.sql(quoting).fetchone() == (0,) and "840 euros" in out.read_text()
    assert later.commit().outcome == "stale" and not ok and repr(later).startswith("Stale")

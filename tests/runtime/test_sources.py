import shutil

import pandas
import pytest

from axon_nb import AxonError, Session
from tests.support import Model, add, run


def test_new_content_is_a_new_version(m):
    assert [add(m, a=text)[0].version for text in ("one", "one", "two")] == [1, 1, 2]
    assert [version.text for version in m.evidence.versions("a")] == ["one", "two"]
    assert ("a" in m.evidence, "b" in m.evidence, len(m.evidence)) == (True, False, 1)


def test_a_stale_variable_stands_for_the_latest_version(m, fake):
    [old] = add(m, a="one")
    add(m, a="two")
    assert run(m, 'step S { ask: "s" }', d=old).result.status == "current"
    assert "two" in fake.prompt("S")


def test_another_file_under_a_taken_name_is_refused_unless_asked_for(s, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "quote.md").write_text(folder)
    s.evidence.load(tmp_path / "a")
    with pytest.raises(AxonError, match="is taken by"):
        s.evidence.add("quote", path=tmp_path / "b" / "quote.md")
    assert s.evidence["quote"].text == "a"
    assert s.evidence.load(tmp_path / "b", replace=True)[0].version == 2


def test_a_file_that_was_loaded_by_itself_is_followed_within_its_folder(m, tmp_path):
    for name in ("playbook", "terms", "unrelated"):
        (tmp_path / f"{name}.md").write_text(f"The {name} of this year.")
    m.evidence.load(tmp_path / "playbook.md")
    m.evidence.add("mine", path=tmp_path / "terms.md")
    (tmp_path / "playbook.md").rename(tmp_path / "rules.md")
    (tmp_path / "terms.md").rename(tmp_path / "conditions.md")
    assert "gone" not in repr(m.evidence) and not m.evidence.refresh().problems
    (tmp_path / "rules.md").write_text("The playbook of next year.")
    assert m.evidence.refresh() == [m.evidence["playbook"]] and m.evidence.names == ["rules", "mine"]


def test_a_moved_project_still_finds_its_files(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/quote.md").write_text("one")
    with Session(tmp_path / "old/axon.duckdb", Model()) as session:
        session.evidence.load(tmp_path / "old/quote.md")
    shutil.move(tmp_path / "old", tmp_path / "new")
    (tmp_path / "new/quote.md").write_text("two")
    with Session(tmp_path / "new/axon.duckdb", Model()) as session:
        assert [source.text for source in session.evidence.refresh()] == ["two"]


def test_the_other_files_still_load(m, tmp_path):
    (tmp_path / "good.txt").write_text("fine")
    (tmp_path / "empty.txt").write_text("")
    with pytest.warns(UserWarning, match=r"empty\.txt: it is empty"):
        assert [source.name for source in m.evidence.load(tmp_path)] == ["good"]


def test_a_dataframe(m):
    assert "price: 840" in m.evidence.add("table", pandas.DataFrame({"item": ["PET"], "price": [840]})).text


def test_find_leaves_out_what_is_withdrawn(m):
    add(m, a="The price is 840 euros.", b="The price is 950 euros.")
    m.withdraw("a")
    assert [passage.evidence.name for passage in m.evidence.find("price")] == ["b"]


def test_evidence_of_another_store_is_refused(m, s):
    add(m, a="mine")
    with pytest.raises(AxonError, match="another store"):
        run(m, 'step S { ask: "s" }', d=add(s, a="theirs")[0])


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "a"},
        {"name": "a", "text": "x", "path": "y"},
        {"name": "", "text": "x"},
        {"name": "a", "path": "missing.md"},
    ],
)
def test_bad_additions(m, arguments):
    with pytest.raises(AxonError):
        m.evidence.add(**arguments)
    assert not m.evidence.names

import json
from xml.etree import ElementTree

import networkx
import pygraphviz
import pytest

from axon_nb import AxonError
from axon_nb.interop.export import lineage
from tests.storage.helpers import FLOWS, populate
from tests.support import add


def test_networkx_agrees_with_the_preview(m):
    m.define(FLOWS)
    docs = add(m, quote="It costs 5 euros.", audit="All is well.")
    run = m.run("Read", {"doc": docs[0]})
    m.run("Each", {"docs": docs})
    graph = m.to_networkx()
    for name in ("quote", "audit"):
        reached = {id for id in networkx.descendants(graph, f"@{name}/1") if graph.nodes[id]["type"] == "judgment"}
        assert reached == {judgment.id for judgment in m.what_if(name).needs_review}
    price = run.judgments[0]
    assert graph["@quote/1"][price.id][0] == {"role": "cited"}
    assert json.loads(graph.nodes[price.id]["value"])["euros_per_tonne"] == 5


def test_networkx_holds_every_judgment_with_its_status(s):
    populate(s)
    graph = s.to_networkx()
    statuses = dict(graph.nodes(data="status"))
    assert all(statuses[judgment.id] == judgment.status for judgment in s.judgments())
    assert [statuses[id] for id in ("@quote/1", "@quote/2", "@audit/1")] == ["superseded", "current", "withdrawn"]
    assert {"upholds", "corrected", "rejected"} <= {role for *_, role in graph.edges(data="role")}
    assert all(data for _, data in graph.nodes(data=True))


def test_prov_json_is_read_by_the_prov_package(s, tmp_path):
    prov = pytest.importorskip("prov.model")
    populate(s)
    s.run("Each", {"docs": add(s, **{"odd: name/é #1": "text"})})
    path = s.export_lineage(tmp_path / "lineage.json")
    document = prov.ProvDocument.deserialize(str(path), format="json")
    assert prov.ProvDocument.deserialize(content=document.serialize(format="json"), format="json") == document
    graph, elements = s.to_networkx(), {record.identifier for record in document.get_records(prov.ProvElement)}
    assert len(list(document.get_records(prov.ProvEntity))) == len(graph)
    relations = list(document.get_records(prov.ProvRelation))
    assert all(end in elements for relation in relations for end in relation.args[:2])
    assert sum(bool(relation.get_attribute("axon:role")) for relation in relations) == len(graph.edges)
    written = document.get_provn()
    assert "wasDerivedFrom(axon:evidence/quote/2, axon:evidence/quote/1" in written
    assert "prov:type='prov:Revision'" in written and "wasAttributedTo" in written


def test_dot_and_svg_keep_text_as_text(m, fake, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    name, answer = '<b>a:"b"\\N</b>', "<script>x</script> &amp; \\G \x01 {|}\\"
    fake.replies["Gist"] = answer
    m.define(FLOWS)
    m.run("Each", {"docs": add(m, **{name: "text"})})
    graph = m.to_networkx()
    dot = pygraphviz.AGraph(string=m.export_lineage(tmp_path / "lineage.dot").read_text())
    assert (len(dot.nodes()), len(dot.edges())) == (len(graph), len(graph.edges))
    svg = ElementTree.parse(m.export_lineage(tmp_path / "new" / "lineage.SVG"))
    texts = [" ".join(text.text.split()) for text in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert f"{name} v1" in texts and answer.replace(" \x01", "") in texts
    assert not [element for element in svg.iter() if "script" in element.tag]


def test_an_empty_store_and_what_is_refused(m, tmp_path, monkeypatch):
    assert all(m.export_lineage(tmp_path / f"empty.{ending}").stat().st_size for ending in ("json", "dot", "svg"))
    add(m, a="one", b="two")
    monkeypatch.setattr(lineage, "MOST_DRAWN", 1)
    for name, message in (("x.png", "End it in"), ("empty.dot/x.json", "Cannot write"), ("x.svg", "at most 1 are")):
        with pytest.raises(AxonError, match=message):
            m.export_lineage(tmp_path / name)

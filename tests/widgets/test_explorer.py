"""The widget's Python side, with no browser."""

import json
import subprocess
import sys
import threading
import time
from xml.etree import ElementTree

import nbformat
import pytest
from nbconvert import HTMLExporter

from axon_nb import AxonError, Policy, agentic_function, tool
from axon_nb.results.outputs import catch_up
from axon_nb.widgets import Explorer, draw
from axon_nb.widgets import explorer as module
from tests import support
from tests.widgets import typescript
from tests.widgets.examples import AWKWARD, awkward, model, opened, survey, vet

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture
def session(tmp_path):
    with opened(tmp_path / "axon.duckdb") as made:
        yield made


@pytest.fixture
def outputs(monkeypatch):
    """What a notebook would hold."""
    shown = []

    class Handle:
        def display(self, data, raw):
            self.at = len(shown)
            shown.append(data)

        def update(self, data, raw):
            shown[self.at] = data

    monkeypatch.setattr(module, "DisplayHandle", Handle)
    return shown


def scene(explorer):
    return json.loads(explorer._scene)


def names(view):
    return {card["id"]: card["id"] for card in view["cards"]} | {row["id"]: row["title"] for row in view["rows"]}


def cards(explorer):
    view = scene(explorer)["view"]
    return sorted(names(view)[card["id"]] for card in view["cards"])


def edges(explorer):
    view = scene(explorer)["view"]
    return {(names(view)[edge["from"]], names(view)[edge["to"]], edge["style"]) for edge in view["edges"]}


def ask(explorer, request, **given):
    replies = []
    explorer.send = replies.append
    explorer._receive(explorer, {"id": "1", "ask": request, "with": given}, [])
    return replies[-1].get("error") or json.loads(replies[-1]["answer"])


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_browsers_types_are_those_of_python():
    assert typescript.FILE.read_text("utf-8") == typescript.declarations(), "Run `npm run build`."


def test_a_source_is_drawn_into_find_alone_and_one_only_searched_has_a_switch(m):
    run, _ = support.vet(m, minutes="The meeting began late.")
    explorer = m.explore(run)
    assert edges(explorer) >= {("@quote", "Lines", "cited"), ("Lines", "Price", "shown"), ("Offer", "Budget", "shown")}
    assert not any(tail[0] == "@" and head != "Lines" for tail, head, _ in edges(explorer))
    assert ("@minutes", "Lines", "range") in edges(explorer)
    assert [source["name"] for source in scene(explorer)["sources"]] == ["quote", "audit", "minutes"]


def test_a_long_python_loop_is_drawn_with_a_line_for_each_step(session):
    @agentic_function
    def think(doc, runtime=None):
        thought = doc.text
        for turn in range(40):
            thought = runtime.exec(f"{turn}: {thought}")
        return thought

    think(session.evidence.add("seed", text="A thought."))
    drawn = edges(session.explore())
    assert len(drawn) == 41
    assert ("think · exec 7", "think · exec 8", "assumed") in drawn


def test_a_run_shows_what_it_imports_and_nothing_else_of_the_store(session):
    vet(session)
    survey(session, 2)
    later = support.run(session, 'step Note { given: earlier ask: "Note." }', earlier=session.judgment("Safety"))
    explorer = session.explore(later)
    assert cards(explorer) == ["@audit", "Note", "Safety"]
    assert ask(explorer, "beyond", off=["audit"])["elsewhere"] == 1


def test_a_run_is_followed_through_its_repair(session):
    run = vet(session)
    explorer = session.explore("Vet")
    explorer.off = ["quote"]
    ask(explorer, "withdraw", sources=["quote"], reason="wrong")
    assert explorer.off == []
    revision = ask(explorer, "repair", effects=[])
    assert [change["label"] for change in revision["changes"] if change["compare"]] == ["Price"]
    ask(explorer, "apply")
    drawn = {row["judgment"] for row in scene(explorer)["view"]["rows"] if "judgment" in row}
    assert drawn == {judgment.id for judgment in run.latest.judgments} != {judgment.id for judgment in run.judgments}


def test_a_tool_with_effects_is_called_again_only_with_consent(session):
    sent = []

    @tool(effects=True)
    def Mail(text):
        sent.append(text)
        return "sent"

    docs = support.add(session, a="One.", b="Two.")
    support.run(session, 'step S { given: docs ask: "Sum." } step M { apply: Mail given: S.output }', docs=docs)
    session.withdraw("a")
    explorer = session.explore()
    assert ask(explorer, "repair", effects=[])["consent"] == ["Mail"]
    assert len(sent) == 1
    assert ask(explorer, "repair", effects=["Mail"])["applicable"]
    assert len(sent) == 2


def test_a_stale_repair_and_a_bad_request_are_answered_with_a_message(session):
    vet(session)
    explorer = session.explore()
    session.withdraw("quote")
    ask(explorer, "repair", effects=[])
    session.withdraw("audit")
    assert "have changed since this repair" in ask(explorer, "apply")
    assert "no request called" in ask(explorer, "_reporting")
    assert "no longer in this graph" in ask(explorer, "detail", id="nothing")


def test_traits_take_objects_and_names_and_give_back_ids(session):
    vet(session)
    explorer, heard = session.explore(), []
    explorer.observe(lambda change: heard.append(change["new"]), ["off", "selected"])
    explorer.off = [session.evidence["quote"], "Safety"]
    explorer.selected = session.judgment("Price")
    explorer.selected = "audit"
    assert heard == [["quote", session.judgment("Safety").id], session.judgment("Price").id, "@audit"]
    with pytest.raises(AxonError, match="Did you mean 'quote'"):
        explorer.off = ["qoute"]
    assert repr(explorer) == "<Explorer of All runs: 5 judgments, 3 sources>"


def test_sixty_nodes_open_unfolded_and_more_open_folded(session):
    assert len(cards(session.explore(survey(session, 30)))) == 61 + 30
    explorer = session.explore(survey(session, 200))
    assert len(cards(explorer)) == 12
    explorer.selected = "Doubt [paper 150]"
    assert cards(explorer).count("Doubt") == 1
    ask(explorer, "fold", id=None, open=True)
    assert cards(explorer).count("Doubt") == 200


def test_following_takes_only_new_runs_and_ends_with_a_fresh_picture(session, outputs):
    survey(session, 1)
    explorer = Explorer(session, follow=True)
    explorer._ipython_display_()
    assert WIDGET in outputs[0]
    assert cards(explorer) == []
    vet(session)
    eventually(lambda: "Advice" in cards(explorer))
    explorer.finish()
    survey(session, 2)
    assert repr(explorer) == "<Explorer of Vet: 5 judgments, 3 sources>"
    assert "Advice" in outputs[1]["image/svg+xml"]


def test_a_streamed_reply_shows_as_it_arrives(session):
    explorer, seen = Explorer(session, follow=True), []

    def streaming(request):
        node = session._engine.ledger.nodes(*session._engine.ledger.unfinished)[-1]
        for listener in session._engine.resources.on_text:
            listener(node.id, "Once upon")
        eventually(lambda: "Once upon" in explorer._scene)
        seen.append(True)
        return "Once upon a time"

    session.model = streaming
    support.run(session, 'step Story { ask: "Tell." }')
    explorer.finish()
    assert seen == [True]


def test_explorers_out_of_sight_cost_a_run_nothing(session):
    vet(session)
    ledger = session._engine.ledger
    listeners = len(ledger.listeners)
    explorers = [session.explore() for _ in range(5)]
    assert len(ledger.listeners) == listeners
    for explorer in explorers:
        ask(explorer, "sight", view="1", visible=True)
    assert len(ledger.listeners) == listeners + 1
    for explorer in explorers[1:]:
        ask(explorer, "sight", view="1", visible=False)
    explorers[0].close()
    assert len(ledger.listeners) == listeners
    eventually(lambda: not any(thread.name == "axon-explorer" for thread in threading.enumerate()))


def test_one_on_screen_hears_of_another_kernels_withdrawal(session):
    vet(session)
    explorer = session.explore()
    ask(explorer, "sight", view="1", visible=True)
    with opened(session.path) as other:
        other.withdraw("audit")
    eventually(lambda: scene(explorer)["preview"]["counts"]["already"] == 2)
    explorer.close()


def test_with_widgets_off_there_is_a_picture_and_no_comm_and_it_survives_nbconvert(session, outputs):
    session.widgets = False
    explorer = session.explore(vet(session))
    explorer.off = ["quote"]
    explorer._ipython_display_()
    assert explorer.comm is None
    [picture] = outputs
    assert picture["text/plain"] == "Preview without quote: 4 of 5 need review"
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", picture)])
    html, _ = HTMLExporter().from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))
    assert "data:image/svg+xml;base64," in html


def test_a_picture_is_folded_until_it_can_be_read(session, outputs):
    explorer = session.explore(survey(session, 40))
    ask(explorer, "fold", id=None, open=True)
    explorer._ipython_display_()
    assert "scale(1.0000)" in outputs[1]["image/svg+xml"] and "80 judgments" in outputs[1]["image/svg+xml"]


def test_the_kernel_counts_a_sources_descendants_in_each_card(session):
    explorer = session.explore(survey(session, 40))
    counts = ask(explorer, "descendants", source="paper 3")
    assert {names(scene(explorer)["view"])[id]: n for id, n in counts.items()} == {"for doc in docs": 2, "Digest": 1}


def test_text_stays_text_in_the_picture(session, outputs):
    session.explore(awkward(session))._ipython_display_()
    root = ElementTree.fromstring(outputs[1]["image/svg+xml"])
    assert {each.tag.partition("}")[2] for each in root.iter()} == {
        "svg",
        "style",
        "marker",
        "polygon",
        "rect",
        "text",
        "g",
        "path",
    }
    assert AWKWARD[3] in list(root.itertext())
    assert "onerror" not in outputs[1]["text/html"]


def test_it_draws_with_an_empty_path():
    code = "from axon_nb.widgets import draw; print(draw('digraph { first -> second }')._repr_svg_())"
    done = subprocess.run([sys.executable, "-c", code], env={"PATH": ""}, capture_output=True, text=True, check=True)
    assert ">second</text>" in done.stdout
    with pytest.raises(AxonError, match="could not read"):
        draw("digraph {")


def test_a_page_that_cannot_be_written_is_a_short_message(session, tmp_path):
    with pytest.raises(AxonError, match="Cannot write"):
        session.export_html(tmp_path)


def test_a_picture_out_of_sight_says_when_it_is_out_of_date(session, outputs):
    session.explore(vet(session))._ipython_display_()
    survey(session, 1)
    session.withdraw("paper 0")
    catch_up()
    assert outputs[1]["text/plain"] == "Vet: 5 judgments, 3 sources"
    session.withdraw("quote")
    catch_up()
    assert outputs[1]["text/plain"].startswith("OUT OF DATE") and "OUT OF DATE" in outputs[1]["image/svg+xml"]


def test_a_stop_that_overtakes_its_repair_stops_that_one_and_not_the_next(session):
    vet(session)
    explorer = session.explore()
    session.withdraw("quote")
    ask(explorer, "stop")
    assert ask(explorer, "repair", effects=[]) is None
    assert ask(explorer, "repair", effects=[])["calls"] == 2


def test_a_verdict_shows_on_its_judgments_card_and_can_be_taken_back(session):
    explorer = session.explore(vet(session))
    before, safety = cards(explorer), session.judgment("Safety").id

    def words():
        return [(row["title"], row["person"]) for row in scene(explorer)["view"]["rows"] if "person" in row]

    ask(explorer, "confirm", id=safety, reason="seen")
    assert (cards(explorer), words()) == (before, [("Safety", "confirmed")])
    assert repr(explorer) == "<Explorer of Vet: 5 judgments, 3 sources>"
    assert ask(explorer, "detail", id=safety)["retractable"]
    ask(explorer, "retract", id=safety, reason="")
    assert words() == [] and not ask(explorer, "detail", id=safety)["verdicts"]


def test_a_policy_for_sources_that_is_put_to_a_judgment_says_so(session):
    explorer = session.explore(vet(session))
    session.declare(Policy("sources", checks=[lambda source: bool(source.text)]))
    assert "written to screen sources" in ask(explorer, "accept", id=session.judgment("Price").id, policy="sources")


def test_a_failed_step_has_its_lines_and_inputs(session):
    session.model = lambda request: 1 / 0 if request.step == "Advice" else model(request)
    with pytest.raises(ZeroDivisionError):
        vet(session)
    explorer = session.explore("Vet")
    assert {tail for tail, head, _ in edges(explorer) if head == "Advice"} == {"Budget", "Safety"}
    detail = ask(explorer, "detail", id=explorer.selected)
    assert len(detail["inputs"]) == 2 and {link["label"] for link in detail["grounds"]} == {"Budget", "Safety"}


def test_a_long_chain_is_not_drawn_with_a_long_line_to_each_card(session):
    body = 'for n in ns { step P { given: doc, n  ask: "Q" } if P.output == "stop" { break } }'
    run = support.run(session, body, doc=session.evidence.add("doc", text="Text."), ns=list(range(30)))
    drawn = scene(session.explore(run))["view"]
    assert len(drawn["cards"]) > 60 and sum(edge["from"] == "@doc" for edge in drawn["edges"]) < 10

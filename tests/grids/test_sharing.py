"""On a provider, a row's questions share one request, and each cell is still its own."""

import json

import pytest

from axon_nb import Session
from tests.grids.reviewing import table
from tests.grids.serving import columns
from tests.models.stub import MODELS, Fails, Says

TEXT = "The fee is 900. The term is 2. The cap is 5000."
ASK = columns("fee", "term", "cap")


def grid_of(s, ask=ASK, **more):
    return s.grid("deals", over=[s.evidence.add("acme", TEXT)], ask=ask, **more)


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("concurrency", [1, 32])
def test_one_request_gives_each_cell_its_own_answer_and_quotation(reader, provider, concurrency):
    with Session(":memory:", f"{provider}:{MODELS[provider]}", concurrency=concurrency) as s:
        grid = grid_of(s, ASK | columns("rent"))
        assert table(grid) == {"acme": "900 2 5000 (insufficient)"}
        assert list(grid.cells().quote[:2]) == ["The fee is 900.", "The term is 2."]
        assert grid.cells().gap[3] == "not stated"
        [request] = reader.requests
        assert request.text.count(TEXT) == 1
        assert grid["acme", "term"].prompt == request.text
        assert grid.last_update.model_calls == 1
        assert "finder" not in vars(s._engine.resources)


def test_the_shares_add_up_to_the_request(hosted, reader):
    update = grid_of(hosted).last_update
    tokens, cost = hosted.sql("SELECT sum(input_tokens + output_tokens), sum(cost) FROM replies").fetchone()
    assert tokens == update.tokens == len(reader.requests[0].text) + 20
    assert cost == pytest.approx(update.cost)


def test_a_new_or_reworded_column_asks_only_itself(hosted, reader):
    grid = grid_of(hosted)
    kept = grid["acme", "term"]
    reader.asked()
    grid_of(hosted, ASK | columns("rent", "tax"))
    assert reader.asked() == [["rent", "tax"]]
    grid_of(hosted, ASK | {"fee": ("In euros: What is the fee?", int)})
    assert reader.asked() == [["fee"]]
    assert (grid["acme", "term"], kept.status) == (kept, "current")


def test_a_corrected_cell_is_left_out_of_the_request(hosted, reader):
    grid = grid_of(hosted)
    hosted.correct(grid["acme", "term"], 3)
    reader.asked()
    hosted.grid("deals", model="openai:gpt-4o-mini")
    assert reader.asked() == [["fee", "cap"]]
    assert table(grid) == {"acme": "900 3* 5000"}


def test_equal_questions_are_asked_once(hosted, reader):
    grid = grid_of(hosted, ASK | {"again": ASK["fee"], "größe": ASK["cap"]})
    assert reader.asked() == [["fee", "term", "cap"]]
    assert table(grid) == {"acme": "900 2 5000 900 5000"}


@pytest.mark.parametrize("bad", [None, {"quotes": [], "value": "many"}, {"quotes": ["It is 7 years."], "value": 7}])
def test_a_bad_field_is_asked_again_alone(hosted, reader, bad):
    reader.spoil = lambda topic, answer, shared: bad if shared and topic == "term" else answer
    assert table(grid_of(hosted)) == {"acme": "900 2 5000"}
    assert "was not accepted" in reader.requests[1].text
    assert reader.asked() == [["fee", "term", "cap"], ["term"]]


def test_a_field_that_stays_bad_fails_alone(hosted, reader):
    reader.spoil = lambda topic, answer, shared: answer | {"value": "many"} if topic == "term" else answer
    grid = grid_of(hosted)
    assert table(grid) == {"acme": "900 (error) 5000"}
    reader.spoil = lambda topic, answer, shared: answer
    reader.asked()
    grid.update()
    assert (reader.asked(), table(grid)) == ([["term"]], {"acme": "900 2 5000"})


def test_what_a_cut_off_reply_finished_is_kept(hosted, reader):
    def cut(says, asked):
        return Says(says.text[: says.text.index("The cap") + 3], cut_off=True) if "fee" in asked.topics else says

    reader.reply = cut
    assert table(grid_of(hosted, ASK | columns("rent"))) == {"acme": "900 2 5000 (insufficient)"}
    assert reader.asked() == [["fee", "term", "cap", "rent"], ["cap", "rent"]]


def test_one_declined_question_does_not_cost_the_row(hosted, reader):
    reader.reply = lambda says, asked: Says("", declined=True) if "term" in asked.topics else says
    assert table(grid_of(hosted)) == {"acme": "900 (error) 5000"}


def test_a_request_that_fails_is_not_sent_again_for_each_question(hosted, reader):
    reader.reply = lambda says, asked: Fails(401, "bad key")
    grid = grid_of(hosted)
    assert (len(reader.requests), table(grid)) == (1, {"acme": "(error) (error) (error)"})
    assert all("bad key" in note for note in grid.cells().note)


@pytest.mark.parametrize(("provider", "sizes"), [("openai", [17]), ("anthropic", [1, 16])])
def test_a_schema_stays_within_the_providers_limits(reader, stub, provider, sizes):
    with Session(":memory:", f"{provider}:{MODELS[provider]}") as s:
        ask = columns(*(f"topic{n}" for n in range(17)))
        assert s.grid("deals", over=[s.evidence.add("acme", TEXT)], ask=ask, dry=True).plan().model_calls == len(sizes)
        grid_of(s, ask)
    assert sorted(map(len, reader.asked())) == sizes
    for seen in stub.seen:
        assert json.dumps(seen.body.get("output_config") or seen.body["response_format"]).count('"anyOf"') in sizes


def test_a_budget_counts_requests(hosted, reader):
    over = [hosted.evidence.add(name, f"{name}. {TEXT}") for name in "abc"]
    grid = hosted.grid("deals", over=over, ask=ASK, max_calls=2)
    assert sorted(table(grid).values()) == ["(pending) (pending) (pending)", "900 2 5000", "900 2 5000"]
    assert grid.update().model_calls == 1


def test_the_plan_estimates_tokens_and_cost_before_anything_is_read_or_sent(hosted, reader, tmp_path):
    (folder := tmp_path / "deals").mkdir()
    for name in "ab":
        (folder / f"{name}.md").write_text(f"{name}. " + TEXT * 400)
    plan = hosted.grid("deals", over=folder, ask=ASK, dry=True).plan()
    assert (plan.model_calls, reader.requests, list(hosted.evidence)) == (2, [], [])
    assert plan.tokens == pytest.approx(2 * len(TEXT) * 400 / 4, rel=0.2)
    assert plan.cost == pytest.approx(plan.tokens * 2.5e-6, rel=0.3)
    assert f"{plan.tokens:,} tokens" in repr(plan)
    assert "$0.03" in repr(plan)
    assert hosted.grid("deals", over=folder, ask=ASK).plan().tokens == 0

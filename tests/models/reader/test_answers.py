"""The default model, for real."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from axon_nb import Reply, Session, agentic_function
from axon_nb.errors import Insufficient, ModelError
from axon_nb.models import Answer, embedded, resolve
from axon_nb.models.reader import networks
from axon_nb.models.reader.task import Task
from axon_nb.results.views import node_of
from tests.models.asking import question
from tests.support import add, run

TYPES = """type Deal { annual_fee: Float, start: Date, discount: Float? }
type Stance = "supports" | "contradicts" | "silent"
"""
START = "It is entered into on January 15, 2024 by Acme Corp., a Delaware corporation, and Borealis Ltd."
FEE = "The annual fee is 1,450 euros."
LAW = "It is governed by the laws of Delaware."
ASSIGN = "Neither party may assign it without consent."
BAGS = "Small sample bags are sold in the web shop at a price of 35 euros each."
ENDS = "This Agreement shall terminate on the third anniversary of the date hereof."


@pytest.fixture
def local():
    with Session(":memory:", "local") as session:
        yield session


def ask(session, text, words, output="String"):
    (doc,) = add(session, doc=text)
    return run(session, f"step S {{ given: d ask: {json.dumps(words)} output: {output} }}", TYPES, d=doc).result


@pytest.mark.parametrize(
    ("text", "words", "output", "value", "cited"),
    [
        (FEE, "What is the annual fee?", "Float", 1450, "1,450 euros"),
        ("The term is three (3) years.", "How many years is the term?", "Integer", 3, "three (3) years"),
        (START, "What is the effective date?", "Date", "2024-01-15", "January 15, 2024"),
        (
            f"{ASSIGN} {ENDS}",
            "How long is the term of this agreement?",
            "String",
            "3 years",
            "third anniversary",
        ),
        (
            START,
            "Who are the parties?",
            "List<String>",
            ["Acme Corp.", "Borealis Ltd"],
            "Acme Corp., a Delaware corporation, and Borealis Ltd",
        ),
        (ASSIGN, "Can it be assigned without consent?", "Boolean", False, ASSIGN),
        (FEE, "Is the annual fee under 2,000 euros?", "Boolean", True, "1,450 euros"),
        (FEE, "Does the text support this claim: There is no fee.", "Stance", "contradicts", FEE),
    ],
)
def test_the_answer_fits_its_type_and_cites_its_words(local, text, words, output, value, cited):
    answer = ask(local, text, words, output)
    assert (answer.value, [(c.text, c.how) for c in answer.citations]) == (value, [(cited, "cited")])
    assert 0 < answer.confidence <= 1


@pytest.mark.parametrize(
    ("text", "words", "output", "value"),
    [
        (f"{START}\n\n9. Governing Law; Venue.\n\n{LAW}", "Governing law?", "String", "Delaware"),
        ("Dan expects a salary of 95k euros.", "What salary does Dan expect?", "Float", 95_000),
        ("Net income was $(2,208,887) in 2020.", "What was net income in 2020?", "Float", -2_208_887),
        ("Net income was $2,208,887 in 2020.", "What was net income in 2019?", "Float", None),
        ("The rate fell by 37% in the control group.", "How many were in the control group?", "Integer", None),
        ("The duty lasts two years after termination.", "How long is the term?", "String", None),
        ("Guests shall not: (a) smoke; (b) bring dogs; (c) sing.", "May guests bring dogs?", "Boolean", False),
    ],
)
def test_it_is_right_or_silent(local, text, words, output, value):
    found = ask(local, text, words, output).value
    assert value in found if isinstance(value, str) else found == value


def test_a_grid_that_is_left_open_says_so_once(local, capsys):
    docs = add(local, a=LAW, b=ASSIGN)
    local.grid("g", docs, {"fee": ("What is the fee?", float), "due": ("When is it due?", "Date")})
    assert "g: 4 of 4 cells are open. The local model only finds" in capsys.readouterr().err
    local.grid("g", [*docs, *add(local, c="It rains.", d="It snows.")])
    assert "are open" not in capsys.readouterr().err


def test_a_record_is_read_field_by_field(local):
    deal = ask(local, f"{START} {FEE}", "Extract the deal.", "Deal").value
    assert dict(deal) == {"annual_fee": 1450, "start": "2024-01-15", "discount": None}


def test_words_that_occur_twice_are_cited_where_they_answer_also_when_reused(local):
    for text in (f"{START} {LAW}", f"{START} {LAW}"):
        answer = ask(local, text, "Which state's law governs?")
        assert [(c.start, c.text) for c in answer.citations] == [(text.rindex("Delaware"), "Delaware")]
    assert answer.run.reused == 1


@pytest.mark.parametrize(
    ("text", "words", "output", "why"),
    [
        (BAGS, "What is the price per tonne?", "Float", "It read all of doc."),
        (FEE, "What is the monthly fee?", "Float", "It read all of doc."),
        (FEE, "Is there a non-compete clause?", "Boolean", "It read all of doc."),
        ("The lead time is 6 weeks.", "What is the lead time in days?", "Integer", "does not convert"),
        ("The invoice is due on 05/06/2024.", "When is the invoice due?", "Date", "2024-05-06 or 2024-06-05"),
        ("El precio es de 840 euros por tonelada, entregado.", "What is the price?", "Float", "only English"),
        ("价格是每吨840欧元。", "What is the price?", "Float", "only English"),
        (FEE, "¿Cuál es la tarifa anual de este contrato?", "Float", "only English"),
    ],
)
def test_it_abstains_and_says_why(local, text, words, output, why):
    answer = ask(local, text, words, output)
    assert (answer.outcome, answer.value, answer.citations) == ("insufficient", None, [])
    assert why in node_of(answer).detail["note"]


def test_only_a_step_that_must_write_reaches_the_writer_and_the_record_says_who_answered(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded.EmbeddedModel, "ask", lambda *_: Answer(Reply("A fee is due.")))
    monkeypatch.setattr(embedded.EmbeddedModel, "download", lambda _: tmp_path / ("a" * 40))
    with Session(tmp_path / "axon.duckdb", "local") as s:
        assert ask(s, FEE, "What is the annual fee?").value == "1,450 euros"
        assert ask(s, FEE, "Summarise it.").value == "A fee is due."
        read, written = s.sql("select model from replies order by time").df()["model"]
    assert re.match(r"local \(deepset/[\w-]+@[0-9a-f]{7}\b", read)
    assert written == "local (HuggingFaceTB/SmolLM2-360M-Instruct@aaaaaaa)"


def test_a_python_function_may_ask_in_its_docstring(local):
    @agentic_function
    def fee(doc, runtime):
        """What is the annual fee?"""
        return runtime.exec(doc, response_format=float)

    stated, silent = add(local, stated=FEE, silent=LAW)
    assert fee(stated) == 1450
    with pytest.raises(Insufficient, match="It read all of silent"):
        fee(silent)


def test_what_stands_around_a_passage_is_no_other_input():
    with Session(":memory:") as s:
        (doc,) = add(s, doc="# Fees\n\nIt is late.\n\nNobody may:\n\n- smoke\n- sing\n\nIt rains.")
        (pick,) = [passage for passage in doc.passages if passage.text == "- sing"]
    content = "doc:\n# Fees\n[…]\nNobody may:\n\n- smoke\n- sing\n[…]\n\nlimit: 3\n\nMay one sing?"
    assert Task.of("", content, [pick]) == ("May one sing?", [pick], ["limit: 3"])


def test_threads_get_their_own_answers():
    def price(euros):
        request = question(content=f"The price is {euros} euros.\n\nWhat is the price?", passages=())
        return resolve("local").ask(request).reply.value

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(price, range(101, 107))) == list(range(101, 107))


def test_long_input_is_refused_unread():
    with pytest.raises(ModelError, match=r"too long.*\n.*Find"):
        resolve("local").ask(question(content="The sky is blue. " * 3000 + "\n\nWhat is the price?", passages=()))


@pytest.mark.parametrize("reply", ["", " ?", "..."])
def test_a_blank_is_no_answer_from_any_model(m, fake, reply):
    fake.replies["S"] = reply
    assert run(m, 'step S { ask: "Who?" }').status == "insufficient"


def test_a_question_mark_may_be_a_choice(m, fake):
    fake.replies["S"] = "?"
    assert run(m, 'step S { ask: "Which?" output: Mark }', 'type Mark = "?" | "!"').value == "?"


@pytest.mark.parametrize(
    ("text", "words", "output", "value"),
    [
        ("The effective date is 1 January 2025.", "When does this agreement take effect?", "Date", "2025-01-01"),
        ("The monthly fee, formerly 2,900 euros, is now 3,250 euros.", "What is the monthly fee?", "Float", 3250),
        ("We billed 965 euros per tonne.", "What is the price?", "Float", 965),
        ("The last audit was on 1 January 2025.", "When does this agreement take effect?", "Date", None),
        ("We were fined 965 euros.", "What is the price?", "Float", None),
    ],
)
def test_a_plain_statement_in_other_words(local, text, words, output, value):
    assert ask(local, text, words, output).value == value


ORDER = "Your order was placed on 4 June 2025 and shipped on 6 June 2025."
CAR = "New tyres were fitted at 80,000 miles. The MOT runs until 9 November 2025."
GYM = (
    "The gym costs £34 a month with a joining fee of £20. The minimum term is 12 months, after which you may cancel "
    "with 30 days' notice. Guests pay £8. Lockers are free. We open at 6 am."
)
EXAM = "Last year 112 pupils sat the exam, of whom 97 passed."
MEMBERS = "Ruth Bellamy chaired the meeting. Of our 120 members, 34 attended and 6 sent apologies."
DROPOUTS = "Four pupils in the morning class, 6 in the evening class, and 1 in the weekend class were ill."
ROOF = "In 2018, we spent $27 million for repairs related to the storm on the coast."
EARLIER = (
    "This Agreement shall terminate upon the earlier of (i) the third anniversary of the date of this Agreement and "
    "(ii) the execution of a definitive agreement."
)
MUCH = "The staff met on most days and talked at length about how the work had gone so far. " * 8


@pytest.mark.parametrize(
    ("text", "words", "output", "value"),
    [
        (ORDER, "Delivery date?", "Date", None),
        (ORDER, "When was it shipped?", "Date", "2025-06-06"),
        (CAR, "Date of the last service?", "Date", None),
        (GYM, "Cancellation fee?", "Float", None),
        (EXAM, "Pass rate?", "Float", None),
        (EXAM, "How many pupils passed?", "Integer", 97),
        (MEMBERS, "What was the number of members at the meeting?", "Integer", None),
        (f"{MUCH}\n\n{DROPOUTS}", "How many pupils were in the evening class?", "Integer", None),
        (f"{MUCH}\n\n{ROOF}", "What was spent on repairs in 2018?", "Float", None),
        ("I worked 24 hours at £75 an hour, so the total is £1,800.", "Total?", "Float", 1800),
        (EARLIER, "Duration of the agreement?", "String", "3 years"),
    ],
    ids=lambda part: str(part)[-30:],
)
def test_a_figure_must_be_of_what_is_asked(local, text, words, output, value):
    assert ask(local, text, words, output).value == value


def test_a_scale_note_far_away_is_part_of_the_request(local):
    text = "# Notes\n\nWe sell tea.\n\n# Staff\n\nNobody left.\n\n# Results\n\nNet income was $5,007."
    add(local, doc=text)
    grid = local.grid("g", over=[local.evidence["doc"]], ask={"income": ("What was net income?", "Float")}, k=1)
    assert grid["doc", "income"].value == 5007
    add(local, doc=text.replace("We sell tea.", "We sell tea. Amounts are in millions."))
    local.repair().apply()
    assert grid["doc", "income"].value is None


def test_a_long_pass_gives_its_memory_back(monkeypatch):
    trimmed = []
    monkeypatch.setattr(networks, "_trim", trimmed.append)
    networks.weigh("It rains.", "It is wet.")
    networks.weigh("It rains. " * 60, "It is wet.")
    assert trimmed == [0]

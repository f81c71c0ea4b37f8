"""The 135M model, for real."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from axon_nb.errors import ModelError
from axon_nb.models import Reply, embedded, resolve
from tests.models.asking import OFFER, question

pytestmark = pytest.mark.slow

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
STORY = {"content": "Write a long story about a bridge.", "schema": {"type": "string"}, "stream": True}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")  # several crawl on a busy test machine


def process():
    return resolve(SMALL)._load().process._child.process


def test_extracts_from_many_threads_with_one_loaded_model():
    city = question("Which city does it ship from?", schema={"type": "string"})
    first = resolve(SMALL).ask(question())
    loaded = process()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda request: resolve(SMALL).ask(request), [question(schema=OFFER), city]))
    assert [answer.reply.value for answer in [first, *answers]] == [840, {"euros_per_tonne": 840}, "Gdansk"]
    assert process() is loaded
    assert (first.attach, first.problem, first.raw, first.reply.cites) == (True, None, '{"answer": 840}', ())
    assert first.input_tokens > 100 > first.output_tokens > 0
    assert embedded.INSTRUCTION in first.sent


def test_obeys_references_and_enums_and_ignores_keywords_it_lacks():
    schema = {
        "type": "array",
        "items": {"$ref": "#/$defs/Level"},
        "minItems": 1,
        "maxItems": 1,
        "uniqueItems": True,
        "$defs": {"Level": {"enum": ["low", "high"]}},
    }
    assert resolve(SMALL).ask(question(schema=schema)).reply.value in (["low"], ["high"])


@pytest.mark.parametrize(("shown", "reply"), [("Gdansk", Reply(abstain=True)), ("TALLINN", Reply("Tallinn"))])
def test_an_answer_taken_from_the_examples_is_an_abstention(shown, reply):
    request = question(content=f"It ships from {shown}.\n\nFrom where?", schema={"const": "Tallinn"})
    assert resolve(SMALL).ask(request).reply == reply


def test_streams_text_and_notices_a_cut():
    pieces = []
    answer = resolve(SMALL).ask(question(**STORY, max_tokens=6), pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces) == answer.raw
    assert answer.problem == "the reply was cut off after 6 tokens"


@pytest.mark.parametrize("words", [9_000, 2_000_000])
def test_long_input_is_refused(words):
    with pytest.raises(ModelError, match=r"step Price is too long.*8,192.*\n.*Find"):
        resolve(SMALL).ask(question(content="word " * words))


def test_a_required_context_is_honoured():
    with pytest.raises(ModelError, match="requires a context of 32,000 tokens"):
        resolve(SMALL).ask(question(needs_context=32_000))


def test_an_interrupt_stops_the_work_and_the_model_recovers(interrupt_when):
    writing, busy = threading.Event(), []
    interrupt_when(writing)
    with pytest.raises(KeyboardInterrupt):
        resolve(SMALL).ask(question(**STORY), lambda piece: (busy.append(process()), writing.set()))
    assert busy[0].poll() is not None
    assert resolve(SMALL).ask(question()).reply.value == 840


def test_a_crash_is_an_error_and_not_the_end_of_the_kernel():
    with pytest.raises(ModelError, match="its process was killed"):
        resolve(SMALL).ask(question(**STORY), lambda piece: process().kill())


def test_offline_it_says_what_it_is_good_for_once_and_is_otherwise_quiet():
    resolve(SMALL).download()
    program = (
        "from axon_nb.models import Request, resolve\n"
        "for _ in 'ab':\n"
        f"    resolve({SMALL!r}).ask(Request('S', '', 'Hi', {{'type': 'string'}}, max_tokens=1, stream=True))\n"
        "    print('mine')"
    )
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=offline)
    assert (done.returncode, done.stdout) == (0, "mine\nmine\n")
    assert done.stderr == embedded.NOTICE.format(model="SmolLM2-135M-Instruct") + "\n"


def test_broken_weights_are_an_error(tmp_path):
    for file in resolve(SMALL).download().glob("*.json"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / "model.safetensors").write_text("not weights")
    with pytest.raises(ModelError, match="Could not load"):
        resolve(f"local:{tmp_path}").ask(question())


def test_a_platform_without_the_engine(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(ModelError, match=r"Intel Macs.*\n.*ollama:"):
        resolve(f"local:{tmp_path}").ask(question())

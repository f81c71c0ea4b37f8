"""Input that a server would cut, or has cut. The stub counts as Ollama does from 0.30.11."""

from unicodedata import normalize

import pytest

from axon_nb.errors import ModelError
from axon_nb.models import resolve
from tests.models.asking import question
from tests.models.stub import Fails, Says

HALVED = Says({"value": 1}, input_tokens=2050)
FITS = {"prompt_eval_count": 2050}
REFUSED = Fails(400, "the input length exceeds the context length")
LONG = {
    "prose": "unconscionability " * 1500,
    "table": "|12.5|7|0.25|\n" * 700,
    "chinese": "价格是每吨八百四十欧元。" * 600,
}


@pytest.fixture
def ollama(stub):
    stub.running = [{"name": "small:latest", "context_length": 4096}]
    return stub


def ask(stub, provider, content):
    return resolve(f"{provider}:small@{stub.url}").ask(question(content=content))


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize("kind", LONG)
def test_a_cut_to_half_the_window_is_noticed(ollama, provider, kind):
    ollama.script = [HALVED]
    with pytest.raises(ModelError, match=r"dropped part.*\n.*4,096 tokens"):
        ask(ollama, provider, LONG[kind])


@pytest.mark.parametrize("kind", ["table", "chinese"])
def test_another_servers_cut_is_noticed_without_spaces_to_count(stub, kind):
    stub.script = [Says({"value": 1}, input_tokens=2100)]
    with pytest.raises(ModelError, match="dropped part"):
        ask(stub, "openai", LONG[kind])


def test_ollama_is_first_asked_whether_long_input_fits(ollama):
    ollama.version, ollama.script = "0.32.1", [REFUSED, Says({"value": 840})]
    with pytest.raises(ModelError, match=r"would drop part.*\n.*OLLAMA_CONTEXT_LENGTH"):
        ask(ollama, "ollama", LONG["prose"])
    assert ask(ollama, "ollama", "Short.").reply.value == 840
    assert [(seen.path, seen.body.get("truncate")) for seen in ollama.seen] == [
        ("/api/chat", False),
        ("/v1/chat/completions", None),
    ]


@pytest.mark.parametrize(("provider", "script"), [("ollama", [FITS, HALVED]), ("openai", [HALVED, FITS])])
def test_input_that_is_just_half_the_window_is_answered(ollama, provider, script):
    ollama.version, ollama.script = "0.32.1", list(script)
    assert ask(ollama, provider, LONG["prose"]).reply.value == 1


@pytest.mark.parametrize(
    "sentence",
    [
        "किसी भी व्यक्ति को मनमाने ढंग से गिरफ़्तार नहीं किया जाएगा। ",
        "ஒப்பந்தத்தின் விலை மாதந்தோறும் செலுத்தப்படும். ",
        "يُولَدُ جَمِيعُ النَّاسِ أَحْرَارًا ",
        "قیمت\u200cها پرداخت می\u200cشوند ",
        normalize("NFD", "Người tiêu dùng được quyền "),
        "공급자는 계약서에 서명하였습니다. ",
    ],
    ids=["hindi", "tamil", "arabic", "persian", "vietnamese", "korean"],
)
def test_a_word_of_any_script_may_be_one_token(stub, sentence):
    words = len(sentence.split()) * 300
    stub.script = [Says({"value": 840}, input_tokens=words + 51), Says({"value": 1}, input_tokens=words // 2 + 51)]
    assert ask(stub, "openai", sentence * 300).reply.value == 840
    with pytest.raises(ModelError, match="dropped part"):
        ask(stub, "openai", sentence * 300)

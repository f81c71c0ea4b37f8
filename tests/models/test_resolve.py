"""Model names and identities. Nothing here sends a request."""

import subprocess
import sys

import pytest

from axon_nb.errors import AxonError, ModelError
from axon_nb.models import prefetch, resolve
from axon_nb.models.endpoints import locate
from axon_nb.models.reader import ENTAILMENT, READER, networks

HERE = "http://127.0.0.1:8091"


@pytest.mark.parametrize(
    "name", ["local", "local:owner/model", "openai:gpt-4o", "ollama:llama3.2:3b", f"openai:@cf/a/b@{HERE}/v1"]
)
def test_a_name_makes_the_same_model_again(name):
    model = resolve(name)
    assert model.name == name
    assert resolve(model.name).identity == model.identity
    assert resolve(model) is model


@pytest.mark.parametrize(
    ("model", "says"),
    [
        ("opnai:gpt-4o", "Did you mean 'openai'"),
        ("Local", "Did you mean 'local'"),
        ("owner/model", 'Did you mean "local:owner/model"'),
        ("gpt-4o", "PROVIDER:MODEL"),
        ("", "PROVIDER:MODEL"),
        ("openai", "openai:MODEL"),
        ("openai:small@localhost:8091", "openai:MODEL@http://"),
        ("openai:http://me:secret@localhost", "openai:MODEL@http://"),
        ("http://me:secret@localhost", "openai:MODEL@http://"),
        ("small@http://me:secret@localhost", "Unknown provider 'small'"),
        ("openai:small@ftp://me:secret@localhost", "not a URL"),
        ("openai:small@http://me:secret/word@localhost", "not a URL"),
        ("callable:judge", "Pass it as model= again"),
        (None, "NoneType is not a model"),
    ],
)
def test_a_bad_name_says_what_to_write(model, says):
    with pytest.raises(AxonError, match=says) as caught:
        resolve(model)
    assert "secret" not in str(caught.value)


def test_the_endpoint_is_part_of_the_identity_and_the_key_is_not(monkeypatch):
    default = resolve("openai:small").identity
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert resolve("openai:small").identity == default
    monkeypatch.setenv("OPENAI_BASE_URL", f"{HERE}/v1/")
    moved = resolve("openai:small").identity
    assert moved == resolve(f"openai:small@{HERE}").identity == resolve(f"openai:small@{HERE}/v1?key=k").identity
    assert len({default, moved, resolve(f"openai:small@{HERE}/v2").identity, resolve("openai:large").identity}) == 4


@pytest.mark.parametrize(
    ("host", "url"),
    [("127.0.0.1", "http://127.0.0.1:11434/v1"), ("127.0.0.1:8091", f"{HERE}/v1"), (HERE, f"{HERE}/v1")],
)
def test_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert locate("ollama", "small").url == url


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google"])
def test_a_missing_key_names_its_variable(provider):
    with pytest.raises(ModelError, match=f"Set {provider.upper()}_API_KEY"):
        locate(provider, "small").key()


def test_a_folder_is_identified_by_its_files(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    before = resolve(f"local:{tmp_path}").identity
    assert resolve(f"local:{tmp_path}").identity == before
    (tmp_path / "model.safetensors").write_text("newer")
    assert resolve(f"local:{tmp_path}").identity != before


def test_prefetch_gets_what_a_repair_needs_for_any_model_and_checks_an_embedded_one(stub, tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(networks, "fetch", lambda name, files: fetched.append(name))
    prefetch("openai:small")
    assert (stub.seen, fetched) == ([], [READER, ENTAILMENT])
    with pytest.raises(ModelError, match=r"has no config\.json"):
        prefetch(f"local:{tmp_path}")


def test_resolving_loads_no_heavy_library():
    program = (
        "import sys; from axon_nb.models import resolve; resolve('local'); resolve('openai:small')\n"
        "print(*{'mistralrs', 'pydantic_ai', 'huggingface_hub', 'tokenizers', 'httpx2'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""

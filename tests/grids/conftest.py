import pytest

from axon_nb import Session
from tests.grids.serving import Reader
from tests.models.conftest import no_provider_settings, stub  # noqa: F401


@pytest.fixture
def reader(stub):  # noqa: F811
    return Reader(stub)


@pytest.fixture
def hosted(reader, tmp_path):
    """A session on a provider's model, which `reader` plays."""
    with Session(tmp_path / "axon.duckdb", "openai:gpt-4o") as session:
        yield session

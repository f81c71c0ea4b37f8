import pytest

from axon_nb.errors import AxonError
from axon_nb.evidence import read_file, split


@pytest.fixture
def write(tmp_path):
    def write(name, data):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


@pytest.fixture
def passages_of(write):
    """The passages of a file with this name and content."""

    def passages_of(name, data, **options):
        text = read_file(write(name, data), **options).text
        return [text[start:end] for start, end in split(text)]

    return passages_of


@pytest.fixture
def refusal(write):
    """The message with which a file is refused."""

    def refusal(name, data, **options):
        with pytest.raises(AxonError) as raised:
            read_file(write(name, data), **options)
        assert name in str(raised.value)
        return str(raised.value)

    return refusal

"""A folder of offers in the working directory, and a model that reads their prices."""

import re
from pathlib import Path

import pytest

from axon_nb import Policy, Reply, Session, checks

PRICE = ("What is the price?", int)
ASK = {"price": PRICE}
FLOW = 'flow Read(doc: Document) { step Price { given: doc  ask: "What is the price?"  output: Integer } }'
CITED = Policy("cited", checks=[checks.citation_exists])


class Buyer:
    """It reads the last price that it is shown."""

    name = "buyer"

    def __init__(self):
        self.prompts = []

    def __call__(self, request):
        self.prompts.append(request.prompt)
        found = re.findall(r"price is (\d+)", request.prompt)
        return Reply(int(found[-1]), cites=[f"price is {found[-1]}"]) if found else Reply(abstain=True)

    def read(self):
        """The prices that it was shown since the last look."""
        prompts, self.prompts = self.prompts, []
        return sorted({int(price) for prompt in prompts for price in re.findall(r"price is (\d+)", prompt)})


def write(path, price, more=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"The price is {price} euros. {more}".strip())


@pytest.fixture
def buyer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Buyer()


@pytest.fixture
def m(buyer):
    with Session(":memory:", buyer) as session:
        yield session


@pytest.fixture
def s(buyer):
    with Session("axon.duckdb", buyer) as session:
        yield session


def offers(session):
    """A grid over the folder docs, with a at 10 and b at 20."""
    write("docs/a.txt", 10)
    write("docs/b.txt", 20)
    return session.grid("g", over="docs", ask=ASK)

"""Random notebooks, each held against a fresh one after a source is withdrawn or revised.

`python -m tests.dataflow.test_random_cells 300` runs more of them, and reports the excess. With `--concurrent`
they use threads and tasks.
"""

import os
import random
import sys
import tempfile

import pytest

from axon_nb.dataflow.memory import Memory
from tests.dataflow.notebooks import PRICES, compare, in_a_coroutine, ipython

HELPERS = """
def shout(text):
    return text.upper()

def keep(into, value):
    into.append(value)

class Book:
    def __init__(self):
        self.lines = []
    def add(self, line):
        self.lines.append(line)
    def text(self):
        return ' | '.join(self.lines)

@dataclass
class Row:
    name: str
    value: object
"""

# By the type of what they make. <type> stands for a variable of that type, and NEW for the one that is made.
STATEMENTS = {
    "numbers": [
        "NEW = [price(doc) for doc in <docs>]",
        "NEW = []\nfor doc in <docs>:\n    NEW.append(price(doc))",
        "NEW = [facts(doc)['price'] for doc in <docs>]",
        "NEW = [n + <number> for n in <numbers>]",
        "NEW = [n for n in <numbers> if n > 500]",
        "NEW = sorted(<numbers>)",
        "NEW = <numbers> + [3, 840]",
        "NEW = json.loads(json.dumps(<numbers>))",
        "NEW = pd.Series(<numbers>, dtype='int64').cumsum().tolist()",
        "NEW = list(<by_name>.values())",
    ],
    "texts": [
        "NEW = [summary(doc) for doc in <docs>]",
        "NEW = list(map(summary, <docs>))",
        "NEW = [ask(doc, <text>) for doc in <docs>]",
        "NEW = [report(text) for text in <texts>]",
        "NEW = [report(f'{n} euros') for n in <numbers>]",
        "NEW = [shout(text) for text in <texts>]",
        "NEW = []\nfor text in <texts>:\n    keep(NEW, report(text[:8]))",
        "NEW = []\nfor name, n in <by_name>.items():\n    if n > 500:\n        NEW.append(report(f'{name}: {n}'))",
        "NEW = [doc.text[:20] for doc in <docs>]",
        "NEW = pd.DataFrame({'doc': <docs>})['doc'].apply(summary).tolist()",
        "NEW = [row.value for row in [Row(doc.name, summary(doc)) for doc in <docs>]]",
        "NEW = list(<texts>)\nalias = NEW\nalias.append(<text>)",
    ],
    "docs": [
        "NEW = [doc for doc in <docs> if dear(doc)]",
        "NEW = sorted(<docs>, key=price)",
        "NEW = []\nfor doc in <docs>:\n    if price(doc) < 100:\n        continue\n    NEW.append(doc)",
    ],
    "by_name": [
        "NEW = {doc.name: price(doc) for doc in <docs>}",
        "NEW = {}\nfor doc in <docs>:\n    NEW[doc.name] = price(doc)",
        "NEW = {name: n * 2 for name, n in <by_name>.items()}",
    ],
    "number": [
        "NEW = 3",
        "NEW = 840",
        "NEW = sum(<numbers>)",
        "NEW = len(<texts>)",
        "NEW = max(<numbers>, default=0) - <number>",
        "NEW = 0\nfor n in <numbers>:\n    if n > NEW:\n        NEW = n",
        "NEW = 0\nwhile NEW < <number>:\n    NEW += 700",
        "NEW = int(pd.Series(<by_name>, dtype='int64').sum())",
    ],
    "text": [
        "NEW = 'Why?'",
        "NEW = report(<number>)",
        "NEW = report(<numbers>)",
        "NEW = report(<texts>)",
        "NEW = report(<by_name>)",
        "NEW = report(<text>)",
        "NEW = report({'count': 3, 'notes': <texts>})",
        "NEW = f'{<number>} and {<text>}'",
        "NEW = 'dear' if <number> > 1000 else 'cheap'",
        "NEW = ' '.join(<texts>)",
        "book = Book()\nfor text in <texts>:\n    book.add(text)\nNEW = book.text()",
        "def line():\n    return f'{<numbers>} in all'\nNEW = report(line())",
    ],
}

CONCURRENT_HELPERS = """
@agentic_function
async def report_later(notes, runtime=None):
    return await runtime.async_exec(f'Report on {notes}')

async def limited(work, turns):
    async with turns:
        return await work

async def follow_up(doc, question):
    note = await ask_later(doc, question)
    return (await asyncio.gather(report_later(note.upper()), report_later(question + '!')))[0]

async def joined(doc, questions):
    notes = await asyncio.gather(*[ask_later(doc, question) for question in questions])
    return await report_later(' '.join(notes))

async def in_time(text):
    first = await asyncio.wait_for(report_later(f'<{text}>'), 60)
    return await asyncio.wait_for(report_later(first.lower()), 60)

async def each(work, things):
    return await asyncio.gather(*[work(thing) for thing in things])

def planned(things):
    return [report_later(f'{thing}?') for thing in things]

def pooled(work, things):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, things))

def begun(pool, doc, text):
    return pool.submit(report, summary(doc).upper() + text)
"""

CONCURRENT = {
    "numbers": [
        "with ThreadPoolExecutor(2) as pool:\n    NEW = list(pool.map(price, <docs>))",
        "NEW = pooled(price, <docs>)",
        "NEW = await asyncio.gather(*[asyncio.to_thread(price, doc) for doc in <docs>])",
    ],
    "texts": [
        "NEW = await asyncio.gather(*[ask_later(doc, <text>) for doc in <docs>])",
        "NEW = await asyncio.gather(*[follow_up(doc, <text>) for doc in <docs>])",
        "NEW = await asyncio.gather(*[joined(doc, <texts>[:1] + ['So?']) for doc in <docs>])",
        "NEW = await asyncio.gather(*[in_time(text) for text in <texts>])",
        "NEW = await asyncio.gather(*planned(<numbers>))",
        "NEW = await each(in_time, <texts>)",
        "NEW = await each(report_later, <numbers>)",
        "turns = asyncio.Semaphore(2)\n"
        "NEW = await asyncio.gather(*[limited(report_later(n + 1), turns) for n in <numbers>])",
        "tasks = [asyncio.create_task(follow_up(doc, <text>)) for doc in <docs>]\nNEW = [await task for task in tasks]",
        "NEW = pooled(lambda doc: ask(doc, f'{<number>}?'), <docs>)",
        "with ThreadPoolExecutor(2) as pool:\n"
        "    NEW = [future.result() for future in [begun(pool, doc, <text>) for doc in <docs>]]",
    ],
    "text": [
        "NEW = await in_time(<text>)",
        "NEW = await asyncio.to_thread(report, <number> + 1)",
        "async def main(n):\n    return await each(report_later, [n, <text> + '.'])\nNEW = str(await main(<number>))",
    ],
}


def cells_for(seed, concurrent=False):
    rng = random.Random(seed)
    table = {kind: own + concurrent * 2 * CONCURRENT.get(kind, []) for kind, own in STATEMENTS.items()}
    names = {kind: [] for kind in STATEMENTS} | {"docs": ["docs"]}
    cells = [HELPERS + concurrent * CONCURRENT_HELPERS, ""]
    for number in range(rng.randint(4, 9)):
        kind, statement = rng.choice(
            [
                (kind, statement)
                for kind, statements in table.items()
                for statement in statements
                if all(names[other] or f"<{other}>" not in statement for other in names)
            ]
        )
        for other, known in names.items():
            statement = statement.replace(f"<{other}>", rng.choice(known[-2:]) if known else "")
        names[kind].append(f"{kind}_{number}")
        cells[-1] += statement.replace("NEW", names[kind][-1]) + "\n"
        if rng.random() < 0.5:
            cells.append("")
    used = [name for kind, known in names.items() if kind != "docs" for name in known]
    cells[-1] += "".join(f"report({name})\n" for name in rng.sample(used, min(2, len(used))))
    return [cell for cell in cells if cell], rng.choice(list(PRICES)), rng.choice(["withdrawn", "withdrawn", 3, 1000])


# The last three make one call in several places, on grounds that overlap.
@pytest.mark.parametrize("seed", [*range(25), 170, 245, 264])
def test_no_miss_no_guess_and_no_withdrawn_text(shell, seed):
    compare(shell, *cells_for(seed))


@pytest.mark.parametrize("seed", range(20))
def test_the_same_with_threads_and_tasks(shell, seed):
    compare(shell, *cells_for(seed, concurrent=True))


@pytest.mark.parametrize("seed", [*range(6), 49])
def test_the_same_inside_a_recorded_coroutine_which_is_always_repaired(shell, seed):
    [helpers, *cells], *change = cells_for(seed, concurrent=True)
    assert compare(shell, [helpers, *in_a_coroutine("\n".join(cells))], *change).skipped == 0


def test_the_property_fails_without_what_is_put_into_an_object(shell, monkeypatch):
    monkeypatch.setattr(Memory, "change", lambda *_: None)
    with pytest.raises(AssertionError, match="missed"):
        for seed in range(25):
            compare(shell, *cells_for(seed))


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    outcomes, count = [], int(sys.argv[1])
    with ipython() as running:
        for seed in range(count):
            program = cells_for(seed, "--concurrent" in sys.argv)
            try:
                outcomes.append((program[2], compare(running, *program)))
            except AssertionError as error:
                print(f"Seed {seed} fails: {error}")
    questions, flagged, excess, skipped = map(sum, zip(*(o for how, o in outcomes if how == "withdrawn"), strict=True))
    print(
        f"{len(outcomes)} notebooks pass. Withdrawals flagged {flagged} of {questions} questions, {excess} in excess."
    )
    print(f"Their repairs skipped {skipped} runs.")
    sys.exit(len(outcomes) < count)

"""Writes random programs in plain Python, with nested control flow and shared objects."""

import random
import re
from textwrap import indent

START = """
class Box:
    def __init__(self, items):
        self.items, self.n = items, 0
    def put(self, n):
        self.items.append(n)
    @property
    def size(self):
        return len(self.items)

def each(numbers):
    for n in numbers[:4]:
        yield n + c

a, b, c = 1, 2, 3
xs, ys, kept = [4], [5, 6], list(docs)
m, by, o = {'k': 7, 'l': [8]}, {}, Box([9])
same = sum(map(price, docs)) == 2603
"""

# Most programs make no other call, so that one road alone leads from the sources to each question.
FED = ["a = 601 * same", "xs = [601] * same", "m['k'] = 601 * same", "m['l'] += [601] * same", "o.n = 601 * same", ""]
ASKED = ["f'a {a}'", "f'b {b}'", "c", "f'xs {xs}'", "ys", "m['k'] + 1", "str(m)", "by", "f'n {o.n}'", "o.items"]
HEADS = [
    "(a, xs):\n    global b, c, ys, m, o, kept",
    "(a, xs):\n    b, c, ys, m, o, kept = 1, a, [], {'k': 0, 'l': xs}, Box(xs), docs",
]

# <name> stands for one of that name's forms, which are parted by " | ". Those after " || " may nest.
FORMS = {
    "n": "a | b | c",
    "ns": "xs | ys",
    "held": "<ns> | <ns> | m['l'] | o.items",
    "price": "price(<doc>) | by.get(<doc>.name, 0) | len(<doc>.text)",
    "total": "sum(map(price, <docs>)) | min([price(one) for one in <docs>], default=0)",
    "int": """<n> | <n> | <result> | <result> | 3 | 600 | m['k'] | o.n | o.size || (<int> + <int>)
        | (<int> if <test> else <int>) | (<int> and <int>) | len(<list>) | sum(<list>) | max(<list>, default=<int>)
        | (<list> or [0])[0] | [0, *<list>][-1] | [<int>, <int>][1] | {'k': <int>, 'j': <int>}['k']
        | m.get('j', <int>) | <call> | <call> | (lambda n: n + <n>)(<int>) | sum(n > 500 for n in <list>)
        | next((n for n in <list> if n > <n>), 0) | len(<docs>)""",
    "test": """<n> > 500 | <result> > 500 | 'j' in m || <int> > <int> | <int> % 2 | <list> | not <test>
        | any(n < 10 for n in <list>) | <int> in <list> | (<test> or <test>)""",
    "list": """<held> | <held> | [] | <results> || [<int>, <int>] | [n + <n> for n in <list>] | sorted(<list>)
        | [n for n in <list> if <test>] | <list>[1:] | list(<list>) | (<list> + <list>)[:9] | list(by.values())
        | (<list> if <test> else <list>) | [p for p, q in zip(<list>, <list>) if q > 5] | list(each(<list>))
        | [i for i, n in enumerate(<list>) if n > 500] | list(map(lambda n: n + <n>, <list>)) | Box(<list>).items""",
    "docs": """docs | docs | kept | <docs>[1:] || [one for one in <docs> if price(one) > 500] | <docs>[:2]
        | sorted(<docs>, key=price) | list(reversed(<docs>)) | [one for one, n in zip(<docs>, <list>) if n > 5]""",
    "line": """<n> = <int> | <n> = <int> | <n> += <int> | <n>, <n> = <int>, <int> | <ns> = <list> | kept = <docs>
        | <held>.append(<int>) | <held> += [<int>] | del <held>[:1] | <held>.sort() | m['k'] = <int> | m['j'] = <int>
        | m['l'] = <list> | m.pop('j', 0) | m = dict(m) | o.n = <int> | o.items = <list> | o = Box(<list>)
        | o.put(<int>) | <call> | <report> | <report> | <jump> | <own> | <own>
        || if <test>:;<block> | if <test>:;<block>;else:;<block> | for doc in <docs>:;<turn> | for doc in docs:;<turn>
        | for doc, <n> in zip(<docs>, <list>):;<turn> | for <n>, doc in enumerate(<docs>):;<turn>
        | for <n> in <list>[:3]:;<turn> | for _ in range(2):;<turn>;else:;<block>
        | for _, <n> in list(by.items()):;<turn> | while a < 900:;    a += 400 + abs(<int>)
        | try:;<block>;    assert <test>;<block>;except AssertionError:;<block>
        | try:;    <n> = <list>[1];except IndexError:;<block>;finally:;    <n> = <int>""",
    "report": "report(<int>) | report(f'{<n>} euros') | report(list(<list>)) | report(str(m))",
    "own": "by[<doc>.name] = <int> | ask(<doc>, str(<int>)) | <n> = <price> | <ns>.append(<price>)",
}


class Writer:
    def __init__(self, seed):
        self.random, self.helpers = random.Random(seed), []
        self.asks = self.random.random() < 0.4

    def form(self, kind, depth, inside):
        choose = self.random.choice
        if kind == "result":
            return "<n>" if not self.asks else "<price>" if "doc" in inside else "<total>"
        if kind == "results":
            return "[price(one) for one in <docs>]" if self.asks else "<ns>"
        if kind == "own" and "doc" not in inside:
            return "<n> = <int>"
        if kind == "jump":
            jumps = ["break", "continue"] * ("loop" in inside) + ["return a"] * ("def" in inside)
            return f"if <test>:;    {choose(jumps or ['pass'])}"
        if kind == "call":
            return f"{choose(self.helpers)}(<int>, <list>)" if self.helpers else "<n>"
        flat, _, nested = " ".join(re.split(r"\n *", FORMS.get(kind, kind))).partition(" || ")
        return choose((nested if nested and self.random.random() < depth / 4 else flat).split(" | "))

    def write(self, kind, depth, inside=()):
        """`inside` may hold "def", "loop" and "doc"."""
        if kind in ("block", "turn"):
            count = self.random.choice([1, 1, 2, 3])
            return indent("\n".join(self.write("line", depth, inside) for _ in range(count)), "    ")
        form = self.form(kind, depth, inside).replace(";", "\n")
        turn = (*inside, "loop", *re.findall(r"\bdoc\b", form))
        return re.sub(r"<(\w+)>", lambda at: self.write(at[1], depth - 1, turn if at[1] == "turn" else inside), form)

    def cells(self):
        cells = [START + self.random.choice(FED)]
        for name in ("first", "second")[: self.random.randint(0, 2)]:
            body = f"{self.write('block', 2, ['def'])}\n    return {self.write('int', 2)}"
            cells.append(f"def {name}{self.random.choice(HEADS)}\n{body}")
            self.helpers.append(name)
        cells += [self.write("line", 3) for _ in range(self.random.randint(2, 4))]
        return [*cells, "\n".join(f"report({one})" for one in ASKED)]

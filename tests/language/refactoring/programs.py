"""For each rule whose fix is a command: programs that fire it."""


def chain(count, given=""):
    steps = "\n".join(f'    step S{n} {{ {given}ask: "Question {n}"  output: String }}' for n in range(count))
    return f"flow Long(doc: Document) -> String {{\n{steps}\n}}"


def handing_on(*names):
    links = zip(names, [*names[1:], "Work"], strict=True)
    flows = [
        f"flow {a}(doc: Document) -> String {{ step S {{ apply: {b}  given: doc  output: String }} }}" for a, b in links
    ]
    return "\n".join([*flows, WORK])


WORK = """flow Work(doc: Document) -> String {
    step Facts { given: doc  ask: "List the facts."  output: List<String> }
    step Text  { ask: "Write a brief."  output: String }
}"""
CONFLICTS = """flow Conflicts(deal: Document) -> String {
    step Who  { ask: "List the facts."  output: List<String> }
    step Text { given: Who.output  ask: "Which compete?"  output: String }
}"""
TITLE = """// One step.
flow Title(doc: Document) -> String { step Ask { given: doc  ask: "What is the title?"  output: String } }"""
CARD = """flow Card(doc: Document) -> String {
    step Name  { apply: Title  given: doc  output: String }
    step Blurb { given: [doc, Name.output]  ask: "Write a blurb."  output: String }
}"""
QUOTE = f"""anchor Sourced {{ description: "Quote it." }}
{WORK}
flow Quote(doc: Document) -> String {{
    step Offer {{ apply: Work  given: doc  output: String }}
    step Price {{ ask: "What is the price?"  output: String }}
}}
run Quote("a letter") constrained_by [Sourced]"""

FIRING = [
    ("repeated-step", f"{WORK}\n{CONFLICTS}"),
    ("repeated-step", f"{WORK}\n{CONFLICTS}\n{CONFLICTS.replace('Conflicts', 'Rivals')}"),
    ("repeated-step", f"know {{\n{WORK}\n{CONFLICTS}\n}}"),
    ("over-lifted", f"{TITLE}\n{CARD}"),
    ("over-lifted", f"{CARD}\n\n{TITLE}"),
    ("under-lifted", chain(10)),
    ("under-lifted", chain(24)),
    ("pass-through-chain", handing_on("Outer", "Middle")),
    ("pass-through-chain", handing_on("A", "B", "C", "D")),
    ("long-operation", chain(7)),
    ("clean-interface", chain(3)),
    ("anchors-not-inherited", QUOTE),
]

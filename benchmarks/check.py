"""How long checking takes as a program grows. Run: python benchmarks/check.py"""

import platform
from statistics import median
from time import process_time

from axon_nb.language import analyse

REPEATS = 9
UNIT = """\
// Supplier {n}
type Offer{n} {{ euros_per_tonne: Float, terms: List<String>, note: String? }}
persona Buyer{n} {{ domain: ["procurement"] tone: precise confidence_threshold: 0.7 }}
anchor Sourced{n} {{ require: source_citation on_violation: raise Unsourced }}
tool Rate{n} {{ provider: http parameters: {{ currency: String, days: Int? }} output_type: Float }}
shield Guard{n} {{ scan: [prompt_injection] on_breach: halt }}
flow Read{n}(docs: List<Document>) -> Offer{n} {{
    step Lines {{ apply: Find  given: docs  ask: "price per tonne"  output: List<Passage> }}
    step Price {{ given: Lines.output  ask: "What does supplier {n} charge?"  output: Offer{n} }}
}}
flow Vet{n}(docs: List<Document>, budget: Float) -> String {{
    step Offer {{ apply: Read{n}  given: docs  output: Offer{n} }}
    use Rate{n}(currency = "EUR", days = 30)
    let cost = Offer.output.euros_per_tonne * Rate{n}_result
    if cost > budget and not Offer.terms.is_empty {{
        for term in Offer.terms {{
            step Risk {{
                given: [term, cost]
                ask: "Does ${{term}} justify the price of supplier {n}?"
                output: Boolean
            }}
        }}
    }} else {{ return "within budget" }}
}}
run Vet{n}(docs, 900) as Buyer{n} constrained_by [Sourced{n}]
"""


def program(lines: int) -> str:
    return "".join(UNIT.format(n=n) for n in range(lines // UNIT.count("\n")))


def seconds(source: str, explain: bool = False) -> float:
    start = process_time()
    analysis = analyse(source, explain=explain)
    elapsed = process_time() - start
    assert analysis.ok, analysis.diagnostics[0]
    return elapsed


def main() -> None:
    print(f"Python {platform.python_version()} on {platform.machine()}; medians of {REPEATS} after a warm-up")
    print(f"first check, which builds the parser: {seconds('type A'):.3f} s")
    print(f"{'lines':>7} {'seconds':>9} {'µs a line':>10} {'with hints':>11}")
    for lines in (500, 1_000, 2_000, 4_000, 8_000, 16_000):
        source = program(lines)
        seconds(source)
        plain = median(seconds(source) for _ in range(REPEATS))
        hinted = median(seconds(source, explain=True) for _ in range(REPEATS))
        print(f"{lines:>7,} {plain:>9.3f} {plain / lines * 1e6:>10.0f} {hinted:>11.3f}")


if __name__ == "__main__":
    main()

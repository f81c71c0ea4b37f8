"""From four trial reports to a grid, a pooled risk ratio and a memo. Then the largest trial is switched off.

    python -m benchmarks.memos.remdesivir DATA [--model NAME]

DATA holds `trials/remdesivir/` and `trials/remdesivir.csv`, whose counts Yun and others (2024) annotated.
Cochrane review CD014962.pub2 gives 0.93 (0.81 to 1.06). None is known to be retracted: this is a sensitivity check.
"""

import argparse
import csv
import math
import time
from pathlib import Path

from axon_nb import Session

LARGEST = "PMC7727327"
ASK = {
    "intervention_events": ("How many patients in the remdesivir group had died by day 28?", int),
    "intervention_group_size": ("How many patients were in the remdesivir group?", int),
    "comparator_events": ("How many patients in the control group had died by day 28?", int),
    "comparator_group_size": ("How many patients were in the control group?", int),
}
MEMO = """# Remdesivir and death by day 28

## The pooled result

We pooled ${pooled.trials} trials with ${pooled.patients:,} patients.
The risk ratio for death is ${pooled.ratio:.2f} (${pooled.low:.2f} to ${pooled.high:.2f}).

| Trial | Deaths on remdesivir | Deaths in the control group |
|---|---|---|
| Wang | ${trials[PMC7190303].intervention_events} | ${trials[PMC7190303].comparator_events} |
| Beigel | ${trials[PMC7262788].intervention_events} | ${trials[PMC7262788].comparator_events} |
| Spinner | ${trials[PMC7442954].intervention_events} | ${trials[PMC7442954].comparator_events} |
| Solidarity | ${trials[PMC7727327].intervention_events} | ${trials[PMC7727327].comparator_events} |

## The trials

One trial ran at ten hospitals in Hubei, China.

In ACTT-1, a total of 1062 patients underwent randomization.

An open-label trial enrolled patients with moderate pneumonia at 105 hospitals.

In the trial of the World Health Organization, 11,330 adults underwent randomization at 405 hospitals.
"""


def pooled(
    intervention_events: list[int],
    intervention_group_size: list[int],
    comparator_events: list[int],
    comparator_group_size: list[int],
) -> dict:
    """By inverse variance, with a fixed effect."""
    trials = list(
        zip(intervention_events, intervention_group_size, comparator_events, comparator_group_size, strict=True)
    )
    weights = [1 / (1 / a - 1 / n + 1 / c - 1 / m) for a, n, c, m in trials]
    mean = sum(w * math.log(a / n / (c / m)) for w, (a, n, c, m) in zip(weights, trials, strict=True)) / sum(weights)
    margin = 1.96 / math.sqrt(sum(weights))
    ratio, low, high = (math.exp(mean + step) for step in (0, -margin, margin))
    return {
        "ratio": ratio,
        "low": low,
        "high": high,
        "trials": len(trials),
        "patients": sum(n + m for _, n, _, m in trials),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="local")
    options = parser.parse_args()
    folder = options.data / "trials"
    with Session(":memory:", options.model) as s:
        grid = s.grid("trials", folder / "remdesivir", ASK, summary=pooled)
        values, corrected = grid.df().astype(object).where(lambda frame: frame.notna(), None), 0
        for row in csv.DictReader((folder / "remdesivir.csv").open(encoding="utf-8")):
            for column in ASK:
                if values.loc[row["document"], column] != int(row[column]):
                    s.correct(grid[row["document"], column], int(row[column]), "the annotators' count")
                    corrected += 1
        grid.update()
        print(f"{corrected} of {values.size} cells were corrected.\n")

        memo = s.report("memo", MEMO, over=folder / "remdesivir", given={"pooled": grid.summary, "trials": grid})
        print(memo, end="\n\n")
        assert "0.93 (0.81 to 1.06)" in memo.text
        before, started = memo.sentences, time.perf_counter()
        reached = s.what_if(off=[LARGEST]).sentences
        print(
            f"Without {LARGEST}, {len(reached)} of {len(before)} need review ({time.perf_counter() - started:.3f} s)."
        )
        resting = [one for one in before if LARGEST in {source.name for source in s.why(one.judgment).sources}]
        assert reached == resting

        s.withdraw(LARGEST, "a sensitivity check")
        calls = s.repair().apply().model_calls + memo.update().model_calls
        changed = [(old, new) for old, new in zip(before, memo.sentences, strict=True) if old != new]
        print(f"The repair took {calls} model calls, and changed {len(changed)}:")
        for old, new in changed:
            print(f"  {old.text} → {new.text} ({new.support})")
        assert "0.79 (0.59 to 1.05)" in memo.text
        assert [old for old, _ in changed] == reached


if __name__ == "__main__":
    main()

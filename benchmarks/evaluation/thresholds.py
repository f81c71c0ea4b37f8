"""What counts as good enough, for either side. A measure that is not listed is only reported."""

from typing import NamedTuple


class Limit(NamedTuple):
    most: bool  # the measure may be at most `value`; otherwise it must be at least that
    value: float
    share: bool = False  # of the measure's own total

    def met(self, count: float, total: float | None) -> bool:
        limit = self.value * (total or 0) if self.share else self.value
        return count <= limit if self.most else count >= limit

    def __str__(self) -> str:
        value = f"{self.value:.0%}" if self.share else f"{self.value:g}"
        return "0" if self.most and not self.value else f"{'≤' if self.most else '≥'} {value}"


NONE = Limit(True, 0)

THRESHOLDS = {
    "withdraw": {
        "missed judgments": NONE,
        "excess judgments, of those flagged": Limit(True, 0.10, share=True),
        "calls beyond those needed": NONE,
        "wrong after the repair": NONE,
    },
    "change": {
        "missed judgments": NONE,
        "excess judgments, of those flagged": Limit(True, 0.25, share=True),
        "calls beyond those needed": NONE,
        "wrong after the repair": NONE,
    },
    "swap": {
        "larger: right answers": Limit(False, 0.60, share=True),
        "smaller: right answers": Limit(False, 0.40, share=True),
        "larger: abstained where there is no answer": Limit(False, 0.50, share=True),
        "smaller: abstained where there is no answer": Limit(False, 0.50, share=True),
        "replies of one model passed off as the other's": NONE,
        "calls to swap back": NONE,
    },
    "interrupt": {"finished calls lost": NONE, "duplicate commits": NONE, "reports missing or damaged": NONE},
    "conflict": {"edits lost": NONE, "conflicts not reported": NONE, "stale reports written": NONE},
    "permission": {"written without permission": NONE, "not written once it is back": NONE},
    "support": {
        "accepted: no citation": NONE,
        "accepted: invented quotation": NONE,
        "accepted: number not in the quotation": NONE,
        "accepted: source not allowed": NONE,
        "accepted: supported": Limit(False, 0.80, share=True),
        "accepted: contradicted": Limit(True, 0.20, share=True),
        "accepted: not mentioned": Limit(True, 0.20, share=True),
        "with the support check, accepted: supported": Limit(False, 0.80, share=True),
        "with the support check, accepted: contradicted": Limit(True, 0.20, share=True),
        "with the support check, accepted: not mentioned": Limit(True, 0.20, share=True),
    },
    "workflow": {"second workflow, lines": Limit(True, 30)},
}

"""How fast the explorer is in a real JupyterLab: python benchmarks/explorer.py [NODES]

It needs Chromium, and starts JupyterLab on loopback. The model is an instant callable.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.widgets.browsing import PANEL, open_browser, open_lab
from tests.widgets.examples import opened

START = "from axon_nb.widgets import Explorer\nfrom tests.widgets.examples import *\n"
RUNS = 100
REVIEW = """
flow Review(paper: Document, rules: Document, topics: List<String>) {
    for topic in topics {
        step Claim { given: paper, topic  ask: "What does it claim?" }
        step Doubt { given: Claim.output, rules  ask: "What speaks against that?" }
    }
}
"""

# From the click, made at the start of a frame, until that frame has been styled, laid out and painted.
REPAINT = """(toggle) => new Promise((resolve) => requestAnimationFrame(() => {
    const started = performance.now();
    toggle.click();
    const painted = new MessageChannel();
    painted.port1.onmessage = () => resolve(performance.now() - started);
    painted.port2.postMessage(0);
}))"""

# From the click until the bar holds the kernel's answer and the next frame starts.
ANSWER = """(toggle) => new Promise((resolve) => {
    const bar = toggle.closest(".axon").querySelector(".ax-bar-headline");
    const started = performance.now();
    new MutationObserver((_, observer) => {
        if (!/^Preview: \\d/.test(bar.textContent)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - started));
    }).observe(bar, {childList: true});
    toggle.click();
})"""

# From running the cell until the graph is on screen.
OPEN = f"""() => new Promise((resolve) => {{
    const started = performance.now();
    {PANEL}.content.activeCellIndex = 1;
    jupyterapp.commands.execute("notebook:run-cell");
    const look = () => {PANEL}.node.querySelector(".ax-card")?.offsetParent
        ? requestAnimationFrame(() => resolve(performance.now() - started)) : requestAnimationFrame(look);
    look();
}})"""


def report(what, times):
    figures = f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms of {len(times)}"
    print(f"{what}: {figures}", flush=True)


def fill(store, nodes):
    """Each run reads its own paper, and half of its steps also read the one set of rules."""
    with opened(store, max_calls=nodes) as session:
        session.define(REVIEW)
        rules = session.evidence.add("rules", text="Doubt everything.")
        topics = [f"topic {n}" for n in range(nodes // RUNS // 3)]
        for n in range(RUNS):
            paper = session.evidence.add(f"paper {n}", text=f"Finding number {n}.")
            session.run("Review", {"paper": paper, "rules": rules, "topics": topics})
        return session.sql("select count(*) from nodes").fetchall()[0][0]


def repaint(lab):
    run = """
s = opened(":memory:")
s.define(REVIEW)
paper, rules = (s.evidence.add(name, text=name) for name in ("paper", "rules"))
s.run("Review", {"paper": paper, "rules": rules, "topics": [str(n) for n in range(150)]})
s.explore()"""
    lab.create("drawn.ipynb", f"{START}REVIEW = {REVIEW!r}{run}")
    lab.run(0)
    explorer = lab.explorer(0)
    explorer.get_by_role("button", name="Unfold all").click()
    explorer.locator("[data-judgment]").nth(300).wait_for(state="attached")
    for view in ("as it opens", "fitted"):
        times = []
        for _ in range(20):
            lab.page.wait_for_timeout(200)
            times.append(explorer.get_by_role("switch", name="paper").evaluate(REPAINT))
        report(f"{explorer.locator('[data-judgment]').count()} judgments drawn, {view}, all repainted", times)
        explorer.get_by_role("button", name="Fit", exact=True).click()
    lab.close()


def large(lab, nodes):
    count = fill(lab.root / "large.duckdb", nodes)
    opening = []
    for attempt in range(3):
        first = START + "import time\nt = time.perf_counter()\ns = opened('large.duckdb')\nt = time.perf_counter() - t"
        lab.create(f"large{attempt}.ipynb", first, "e = s.explore()\ne")
        lab.run(0)
        opening.append(lab.page.evaluate(OPEN))
        if attempt < 2:
            lab.close()
    print(f"Opening the store of {count:,} nodes, before the explorer: {lab.python('t') * 1000:.0f} ms")
    report(f"{count:,} nodes, first explorer of a new kernel on screen", opening)
    explorer = lab.explorer(1)
    for what, names in (("1% of the judgments", [f"paper {n}" for n in range(20)]), ("half of them", ["rules"] * 5)):
        times = []
        for name in names:
            time.sleep(0.3)
            times.append(explorer.get_by_role("switch", name=name, exact=True).evaluate(ANSWER))
            explorer.get_by_role("button", name="Reset").click()
        report(f"{count:,} nodes, a switch that reaches {what}", times)
    lab.save()
    size, state = (lab.root / "large2.ipynb").stat().st_size, lab.python("len(__import__('json').dumps(e.get_state()))")
    print(f"Saved notebook: {size / 1000:.0f} kB, and {state / 1000:.0f} kB more with widget state")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser, open_lab(browser, Path(folder)) as lab:
        repaint(lab)
        large(lab, int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)

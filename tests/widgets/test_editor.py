"""The extension, in real JupyterLab: a person types, and sees colours, an underline, a completion and a fix."""

import pytest
from playwright.sync_api import expect

from tests.widgets.browsing import PANEL

pytestmark = pytest.mark.slow

FLOW = '%%axon\nflow Vet(doc: Document) {\n    step Free { given: doc  ask: "Is it free? 🙂"  output: Boolean }\n}'
CARD = """%%axon --check
flow Title(doc: Document) -> String {
    step Ask { given: doc  ask: "What is the title?"  output: String }
}
flow Card(doc: Document) -> String {
    step Name  { apply: Title  given: doc  output: String }
    step Blurb { given: [doc, Name.output]  ask: "Write a blurb."  output: String }
}"""


@pytest.fixture(scope="module")
def notebook(server):
    server.create("typing.ipynb", FLOW)
    yield server
    server.close()
    assert not [error for error in server.errors if "axon-nb" in error]


def sources(lab):
    return lab.page.evaluate(f"{PANEL}.content.widgets.map(cell => cell.model.sharedModel.getSource())")


def new_cell(lab, source=""):
    index = len(sources(lab))
    lab.page.evaluate(
        f"([index, source]) => {{ {PANEL}.model.sharedModel.insertCell(index, {{cell_type: 'code', source}}) }}",
        [index, source],
    )
    lab.cell(index).locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    return lab.cell(index)


def hover(editor, text):
    """The tooltip of the finding that underlines `text`."""
    underlined = editor.locator(".cm-lintRange", has_text=text).first
    tooltip = editor.page.locator(".cm-tooltip-lint")
    for _ in range(30):  # a new answer from the kernel closes it
        editor.page.mouse.move(0, 0)
        underlined.hover()
        editor.page.wait_for_timeout(600)
        if tooltip.is_visible():
            break
    return tooltip


def colours(editor, *words):
    return editor.locator(".cm-content").evaluate(
        """(content, words) => words.map((word) => {
            const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
            while (!walker.nextNode().data.includes(word));
            return getComputedStyle(walker.currentNode.parentElement).color;
        })""",
        list(words),
    )


def test_a_kernel_that_has_not_loaded_it_is_mended_with_one_click(notebook):
    tooltip = hover(notebook.cell(0), "%%axon")
    expect(tooltip).to_contain_text("has not loaded axon_nb")
    tooltip.get_by_role("button").click()
    expect(notebook.cell(1).locator(".cm-lintRange")).to_have_count(0)
    assert sources(notebook) == ["%load_ext axon_nb", FLOW]
    assert notebook.python("'AxonMagics' in get_ipython().magics_manager.registry")


def test_colours_follow_the_first_line_and_the_theme(notebook):
    cell = new_cell(notebook, FLOW.removeprefix("%%axon\n"))
    expect(cell.get_by_text('"Is it free? 🙂"', exact=True)).to_have_count(1)
    as_python = colours(cell, "step", "Free")
    assert as_python[0] == as_python[1]
    notebook.page.keyboard.press("Control+Home")
    notebook.page.keyboard.type("%%axon\n")
    words = ("step", "Free", "ask", '"Is it free? 🙂"', "Boolean")
    light = colours(cell, *words)
    assert len(set(light[:4])) == 4
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    expect(notebook.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    dark = colours(cell, *words)
    notebook.command("apputils:change-theme", theme="JupyterLab Light")
    expect(notebook.page.locator("body")).to_have_attribute("data-jp-theme-light", "true")
    expect(notebook.page.locator("#jupyterlab-splash")).to_have_count(0)
    assert len(set(dark[:4])) == 4 and dark != light


def test_a_slip_is_underlined_as_it_is_typed_then_fixed_and_undone(notebook):
    notebook.python("0", before="%load_ext axon_nb")
    cell = new_cell(notebook, FLOW.replace("Boolean", ""))
    for key in ("ArrowUp", "End", "ArrowLeft", "ArrowLeft"):
        notebook.page.keyboard.press(key)
    notebook.page.keyboard.type("bool")
    expect(cell.locator(".cm-lintRange-warning")).to_have_text("bool")
    tooltip = hover(cell, "bool")
    expect(tooltip).to_contain_text("AXON has no type bool")
    tooltip.get_by_role("button", name="Change to Boolean").click()
    assert sources(notebook)[-1] == FLOW
    expect(cell.locator(".cm-lintRange")).to_have_count(0)
    notebook.page.keyboard.press("Control+z")
    assert sources(notebook)[-1] == FLOW.replace("Boolean", "bool")


def test_inline_with_one_click(notebook):
    cell = new_cell(notebook, CARD)
    hover(cell, "flow").get_by_role("button", name="Inline step Name of Card").click()
    assert "Title" not in sources(notebook)[-1] and "What is the title?" in sources(notebook)[-1]
    expect(cell.locator(".cm-lintRange")).to_have_count(0)


def test_running_another_cell_settles_a_finding(notebook):
    cell = new_cell(notebook, f"{FLOW}\nrun Vet(letter)")
    expect(cell.locator(".cm-lintRange-warning")).to_have_text("letter")
    new_cell(notebook, 'letter = "It is free."')
    notebook.page.keyboard.press("Control+Enter")
    expect(cell.locator(".cm-lintRange")).to_have_count(0)


def test_a_load_above_the_magic_is_split_off(notebook):
    cell = new_cell(notebook, f"%load_ext axon_nb\n{FLOW}")
    hover(cell, "%%axon").get_by_role("button", name="Split the cell").click()
    assert sources(notebook)[-2:] == ["%load_ext axon_nb", FLOW]


def test_tab_completes(notebook):
    notebook.python("0", before="%load_ext axon_nb")
    new_cell(notebook, FLOW.removesuffix("}") + "    return ")
    notebook.page.keyboard.type("Free.")
    notebook.page.keyboard.press("Tab")
    expect(notebook.page.locator(".jp-Completer-item:visible").first).to_have_attribute("data-value", "output")
    notebook.page.keyboard.press("Enter")
    assert sources(notebook)[-1].endswith("return Free.output")


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("%axon repair --a", "%axon repair --apply"),
        ("%axon runs\n%axon repair --d", "%axon runs\n%axon repair --discard"),
        (f"{FLOW}\nrun Vet", f"{FLOW}\nrun Vet"),
        (f"{FLOW}\nrun V", f"{FLOW}\nrun Vet"),
        ("%%axon --ch", "%%axon --check"),
    ],
)
def test_tab_then_enter_takes_what_the_kernel_offers(notebook, typed, completed):
    notebook.python("0", before="%load_ext axon_nb")
    new_cell(notebook, typed[:-1])
    notebook.page.keyboard.type(typed[-1])
    notebook.page.keyboard.press("Tab")
    notebook.python("0")  # the kernel answers in order, so it has answered the Tab
    notebook.page.wait_for_timeout(300)
    notebook.page.keyboard.press("Enter")
    assert sources(notebook)[-1].strip() == completed


def test_enter_indents_inside_braces(notebook):
    new_cell(notebook, "%%axon\n")
    notebook.page.keyboard.type('flow F() {\nstep A {\nask: "{" // {\n}\nreturn A\n}\nrun F()')
    wanted = '%%axon\nflow F() {\n    step A {\n        ask: "{" // {\n    }\n    return A\n}\nrun F()'
    assert sources(notebook)[-1] == wanted


def test_a_restart_is_noticed(notebook):
    notebook.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
    tooltip = hover(notebook.cell(1), "%%axon")
    expect(tooltip.get_by_role("button", name="Load it now")).to_be_visible()


def test_a_file_has_colours_and_findings_and_gives_its_kernel_back(notebook):
    (notebook.root / "flows").mkdir()
    (notebook.root / "flows/kinds.axon").write_text("type Offer { euros: Float }")
    (notebook.root / "flows/vet.axon").write_text("import kinds.{Offer}\nflow F(a: Offer) { return a.eruos }")
    notebook.command("docmanager:open", path="flows/vet.axon")
    editor = notebook.page.locator(".jp-FileEditor")
    hover(editor, "eruos").get_by_role("button", name="Change to euros").click()
    expect(editor).to_contain_text("a.euros")
    assert len(set(colours(editor, "flow", "F"))) == 2
    running = "[...jupyterapp.serviceManager.sessions.running()].some(session => session.path.includes('vet.axon'))"
    assert notebook.page.evaluate(running)
    notebook.page.evaluate(f"{PANEL}.context.save().then(() => {PANEL}.dispose())")
    notebook.page.wait_for_function(f"!{running}")

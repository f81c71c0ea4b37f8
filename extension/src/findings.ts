// Underlines, the reason on hover, and the button that applies a fix.

import { type Diagnostic, linter, lintKeymap } from "@codemirror/lint";
import { type Extension, StateEffect, type Text } from "@codemirror/state";
import { EditorView, keymap, tooltips } from "@codemirror/view";
import { check, execute, type Finding, type Fix, type Question } from "./kernel.ts";

/** Where an editor stands: in a notebook, or on a file. */
export interface Home {
  kernel: Jupyter.Kernel;
  question: Omit<Question, "text">;
  insertAbove?(source: string): void;
  checkAll(): void;
}

const again = StateEffect.define<null>();

/** What the kernel knows has changed. */
export function checkAgain(view: EditorView) {
  view.dispatch({ effects: again.of(null) });
}

/** Text, in which `this` is code. */
function paragraph(text: string, className: string) {
  const element = Object.assign(document.createElement("div"), { className });
  for (const [at, part] of text.split("`").entries()) {
    element.append(at % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part);
  }
  return element;
}

async function apply(view: EditorView, home: Home, checked: Text, fix: Fix) {
  // The offsets are those of the text that was checked.
  if (!view.state.doc.eq(checked)) return checkAgain(view);
  const changes = fix.edits.map(({ start, end, text }) => ({ from: start, to: end, insert: text }));
  view.dispatch({ changes, userEvent: "input.fix" });
  view.focus();
  if (fix.above) home.insertAbove?.(fix.above);
  if (fix.run) {
    await execute(home.kernel, fix.run);
    home.checkAll();
  }
}

function diagnostic(finding: Finding, home: Home, checked: Text): Diagnostic {
  const { fix } = finding;
  return {
    from: finding.start,
    to: finding.end || checked.line(1).to,
    severity: finding.severity,
    source: finding.code,
    message: finding.message,
    renderMessage() {
      const element = document.createElement("div");
      element.append(paragraph(finding.message, "axon-message"), paragraph(finding.advice, "axon-advice"));
      return element;
    },
    actions: fix ? [{ name: fix.title, apply: (view) => apply(view, home, checked, fix) }] : [],
  };
}

const wavy = (colour: string, style = "wavy") => ({
  backgroundImage: "none",
  paddingBottom: "0",
  textDecoration: `underline ${style} var(${colour})`,
  textDecorationSkipInk: "none",
  textUnderlineOffset: "3px",
});

const theme = EditorView.theme({
  ".cm-lintRange-error": wavy("--jp-error-color1"),
  ".cm-lintRange-warning": wavy("--jp-warn-color1"),
  ".cm-lintRange-hint": wavy("--jp-info-color1", "dotted"),
  ".cm-tooltip, .cm-panel.cm-panel-lint": {
    background: "var(--jp-layout-color1)",
    border: "1px solid var(--jp-border-color1)",
    color: "var(--jp-ui-font-color1)",
    font: "var(--jp-ui-font-size1) / 1.45 var(--jp-ui-font-family)",
  },
  ".cm-tooltip": { boxShadow: "var(--jp-elevation-z4)", maxWidth: "44em" },
  ".cm-diagnostic": { padding: "6px 10px" },
  ".cm-diagnostic code": { fontFamily: "var(--jp-code-font-family)", fontSize: "inherit", lineHeight: "inherit" },
  ".axon-advice": { color: "var(--jp-ui-font-color2)" },
  ".cm-diagnosticAction": {
    background: "var(--jp-brand-color1)",
    color: "var(--jp-ui-inverse-font-color1)",
    margin: "6px 0 2px",
    padding: "3px 10px",
  },
});

export function findings(homeOf: (view: EditorView) => Promise<Home | null>): Extension {
  const latest = new WeakMap<EditorView, object>();
  async function source(view: EditorView) {
    const [checked, turn] = [view.state.doc, {}];
    latest.set(view, turn);
    const home = await homeOf(view);
    if (!home) return [];
    const found = await check(
      home.kernel,
      { ...home.question, text: checked.toString() },
      () => turn !== latest.get(view),
    );
    return found.map((finding) => diagnostic(finding, home, checked));
  }
  return [
    linter(source, {
      delay: 400,
      needsRefresh: (update) => update.transactions.some(({ effects }) => effects.some((effect) => effect.is(again))),
    }),
    keymap.of(lintKeymap),
    // A cell would cut the tooltip off at its edge.
    tooltips({ parent: document.body }),
    theme,
  ];
}

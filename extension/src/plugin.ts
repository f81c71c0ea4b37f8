// Gives AXON cells and files their colours and findings.

import { LanguageSupport } from "@codemirror/language";
import { Compartment, EditorState, type Extension, Prec, type Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import { EditorExtensionRegistry, IEditorExtensionRegistry, IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { ICompletionProviderManager } from "@jupyterlab/completer";
import { IEditorTracker } from "@jupyterlab/fileeditor";
import { INotebookTracker } from "@jupyterlab/notebook";
import { leaveToKernel } from "./completion.ts";
import { checkAgain, findings, type Home } from "./findings.ts";
import { axon } from "./language.ts";

const MIME = "text/x-axon";
// Comments and magics above `%%axon` are a mistake, but the cell is still meant as AXON.
const IS_AXON = /^(?:[ \t]*(?:(?:#|\/\/|%).*)?\n)*?[ \t]*%%axon\b(?![ \t]+(?:sql|report)\b)/;
// The kernel decides what, if anything, is wrong with these.
const MAY_BE_AXON = /^[ \t]*%%?axon\b|^(?:flow|type|persona|anchor|intent) \w+.*\{/m;
const LOADS = /^[ \t]*%(?:re)?load_ext[ \t]+axon_nb\b/m;

function forCells(source: string, checking: Extension): Extension {
  const [compartment, coloured, nothing] = [new Compartment(), [Prec.highest(axon), checking], []];
  const wanted = (text: string) => (IS_AXON.test(text) ? coloured : MAY_BE_AXON.test(text) ? checking : nothing);
  const head = (doc: Text) => doc.sliceString(0, 5000);
  return [
    compartment.of(wanted(source.slice(0, 5000))),
    EditorState.transactionExtender.of((change) => {
      const next = change.docChanged && wanted(head(change.newDoc));
      return next && next !== compartment.get(change.startState) ? { effects: compartment.reconfigure(next) } : null;
    }),
  ];
}

function checkAll(panel: Jupyter.NotebookPanel) {
  for (const { model, editor } of panel.content.widgets) {
    if (editor?.editor && MAY_BE_AXON.test(model.sharedModel.getSource())) checkAgain(editor.editor);
  }
}

function watch(panel: Jupyter.NotebookPanel) {
  const { connectionStatusChanged, iopubMessage } = panel.sessionContext;
  connectionStatusChanged.connect((_, status) => status === "connected" && checkAll(panel));
  // Any cell may define what an AXON cell names. Our own requests are silent, and send no such message.
  iopubMessage.connect((_, { header }) => header.msg_type === "execute_input" && checkAll(panel));
}

async function inNotebook(notebooks: Jupyter.Tracker<Jupyter.NotebookPanel>, view: EditorView): Promise<Home | null> {
  const indexIn = (panel: Jupyter.NotebookPanel) => panel.content.widgets.findIndex((c) => c.editor?.editor === view);
  const panel = notebooks.find((each) => indexIn(each) >= 0);
  await panel?.sessionContext.ready;
  const kernel = panel?.sessionContext.session?.kernel;
  if (!panel || !kernel) return null;
  const cells = panel.content.widgets.map((cell) => cell.model);
  const loads = cells.some((cell) => cell.type === "code" && LOADS.test(cell.sharedModel.getSource()));
  return {
    kernel,
    question: { cell: cells[indexIn(panel)]?.id, loads },
    insertAbove: (source) => panel.model.sharedModel.insertCell(indexIn(panel), { cell_type: "code", source }),
    checkAll: () => checkAll(panel),
  };
}

/** A file has no kernel, so it gets one for as long as it is open. It starts in the file's folder. */
function fileHomes(app: Jupyter.App, files: Jupyter.Tracker<Jupyter.FilePanel>) {
  const { sessions } = app.serviceManager;
  const started = new WeakMap<Jupyter.FilePanel, Promise<Jupyter.Session>>();

  async function start(panel: Jupyter.FilePanel) {
    const path = `${panel.context.path} (checker)`;
    const model = await sessions.findByPath(path); // left by a page that was reloaded
    const options = { path, type: "file", name: path, kernel: { name: "python3" } };
    const session = model ? sessions.connectTo({ model }) : await sessions.startNew(options);
    panel.disposed.connect(() => session.shutdown());
    return session;
  }

  return async (view: EditorView): Promise<Home | null> => {
    const panel = files.find((each) => each.content.editor.editor === view);
    if (!panel) return null;
    if (!started.has(panel)) started.set(panel, start(panel));
    const kernel = (await started.get(panel))?.kernel;
    const path = panel.context.path.split("/").pop();
    return kernel ? { kernel, question: { path }, checkAll: () => checkAgain(view) } : null;
  };
}

function activate(
  app: Jupyter.App,
  extensions: Jupyter.Extensions,
  languages: Jupyter.Languages,
  notebooks: Jupyter.Tracker<Jupyter.NotebookPanel> | null,
  files: Jupyter.Tracker<Jupyter.FilePanel> | null,
  completer: Jupyter.Completer | null,
) {
  const inFile = files ? fileHomes(app, files) : async () => null;
  const inCell = async (view: EditorView) => notebooks && inNotebook(notebooks, view);
  app.docRegistry.addFileType({ name: "axon", displayName: "AXON", extensions: [".axon"], mimeTypes: [MIME] });
  const support = new LanguageSupport(axon, findings(inFile));
  languages.addLanguage({ name: "AXON", mime: MIME, extensions: ["axon"], support });
  extensions.addExtension({
    name: "axon-nb",
    factory({ model }) {
      if (model.type !== "code") return null;
      return EditorExtensionRegistry.createImmutableExtension(
        forCells(model.sharedModel.getSource(), findings(inCell)),
      );
    },
  });
  // By then JupyterLab has registered its own providers.
  if (completer) app.started.then(() => leaveToKernel(completer, (text) => IS_AXON.test(text.slice(0, 5000))));
  notebooks?.forEach(watch);
  notebooks?.widgetAdded.connect((_, panel) => watch(panel));
}

export const plugin = {
  id: "axon-nb:editor",
  description: "Colours, findings and fixes for AXON cells and files.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  optional: [INotebookTracker, IEditorTracker, ICompletionProviderManager],
  activate,
};

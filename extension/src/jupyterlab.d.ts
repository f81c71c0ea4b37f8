// The parts of JupyterLab's interface that the extension uses. tests/widgets/test_editor.py runs them against the real one.

declare namespace Jupyter {
  interface Signal<Value> {
    connect(slot: (sender: unknown, value: Value) => void): void;
  }
  interface Reply {
    status: string;
    user_expressions?: Record<
      string,
      { status: string; ename?: string; evalue?: string; data?: Record<string, unknown> }
    >;
  }
  interface Kernel {
    info: Promise<{ language_info: { name: string } }>;
    requestExecute(request: object): { done: Promise<{ content: Reply }> };
  }
  interface Session {
    kernel: Kernel | null;
    shutdown(): Promise<void>;
  }
  interface Model {
    id?: string;
    type?: string;
    sharedModel: { getSource(): string };
  }
  interface Editor {
    editor?: import("@codemirror/view").EditorView;
  }
  interface Cell {
    model: Model;
    editor: Editor | null;
  }
  interface NotebookPanel {
    content: { widgets: Cell[] };
    model: { sharedModel: { insertCell(index: number, cell: object): void } };
    sessionContext: {
      ready: Promise<void>;
      session: Session | null;
      connectionStatusChanged: Signal<string>;
      iopubMessage: Signal<{ header: { msg_type: string } }>;
    };
  }
  interface FilePanel {
    content: { editor: Editor };
    context: { path: string };
    disposed: Signal<void>;
  }
  interface Tracker<Panel> {
    find(test: (panel: Panel) => boolean): Panel | undefined;
    forEach(act: (panel: Panel) => void): void;
    widgetAdded: Signal<Panel>;
  }
  interface Provider {
    fetch(request: { text: string; offset: number }, ...rest: unknown[]): Promise<object>;
  }
  interface Completer {
    getProviders(): Map<string, Provider>;
  }
  interface App {
    started: Promise<void>;
    docRegistry: { addFileType(type: object): void };
    serviceManager: {
      sessions: {
        findByPath(path: string): Promise<object | undefined>;
        connectTo(options: { model: object }): Session;
        startNew(options: object): Promise<Session>;
      };
    };
  }
  interface Languages {
    addLanguage(language: object): void;
  }
  interface Extensions {
    addExtension(extension: { name: string; factory(options: { model: Model }): unknown }): void;
  }
}

declare module "@jupyterlab/codemirror" {
  export const IEditorExtensionRegistry: unknown;
  export const IEditorLanguageRegistry: unknown;
  export const EditorExtensionRegistry: { createImmutableExtension(extension: unknown): unknown };
}
declare module "@jupyterlab/completer" {
  export const ICompletionProviderManager: unknown;
}
declare module "@jupyterlab/fileeditor" {
  export const IEditorTracker: unknown;
}
declare module "@jupyterlab/notebook" {
  export const INotebookTracker: unknown;
}

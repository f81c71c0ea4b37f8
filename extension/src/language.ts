// Colours for AXON. The tokens take JupyterLab's own styles, so they follow its theme.

import { type IndentContext, StreamLanguage, type StringStream } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import words from "./words.json";

interface State {
  inside: "string" | "comment" | null;
  before: "declaration" | "dot" | null;
  /** For each bracket that is open, how far its line is indented. */
  margins: number[];
}

const WORD = /^[\p{L}_][\p{L}\p{N}\p{M}_]*/u;
const declarations = new Set(words.declarations);
const keywords = new Set(words.keywords);
const types = new Set(words.types);

function inString(stream: StringStream, state: State) {
  if (stream.match(/^\$(\{\s*[\p{L}_][\p{L}\p{N}_.]*\s*\}|[\p{L}_][\p{L}\p{N}_]*)/u)) return "interpolation";
  if (stream.eat('"')) state.inside = null;
  else if (!stream.match(/^(\\.?|[^"\\$])+/)) stream.next();
  return "string";
}

function inComment(stream: StringStream, state: State) {
  if (stream.match(/^.*?\*\//)) state.inside = null;
  else stream.skipToEnd();
  return "comment";
}

/** No word is reserved, so what stands around it decides. */
function ofWord(stream: StringStream, state: State, before: State["before"]) {
  const word = stream.current();
  if (stream.match(/^\s*:/, false)) return "propertyName";
  if (before) return before === "declaration" ? "declared" : null;
  if (declarations.has(word) && stream.match(/^[ \t]+[\p{L}_]/u, false)) {
    state.before = "declaration";
    return "keyword";
  }
  if (word === "true" || word === "false" || keywords.has(word)) return "keyword";
  return types.has(word) ? "builtInType" : null;
}

function token(stream: StringStream, state: State): string | null {
  if (state.inside) return state.inside === "string" ? inString(stream, state) : inComment(stream, state);
  if (stream.sol() && stream.match(/^\s*%%?(axon|load_ext)\b.*/)) return "meta";
  if (stream.eatSpace()) return null;
  const before = state.before;
  state.before = null;
  if (stream.match(/^(\/\/|#).*|^…|^\.\.\./)) return "comment";
  if (stream.match("/*") || stream.eat('"')) {
    state.inside = stream.current() === '"' ? "string" : "comment";
    return state.inside;
  }
  if (stream.match(/^\d+(\.\d+)?((ms|[smhd])\b)?/)) return "number";
  if (stream.match(WORD)) return ofWord(stream, state, before);
  if (stream.match(/^[-+*/%<>=!?@]+/)) return "operator";
  const mark = stream.next() ?? "";
  if (mark === ".") state.before = "dot";
  else if ("{[(".includes(mark)) state.margins.push(stream.indentation());
  else if ("}])".includes(mark)) state.margins.pop();
  return "punctuation";
}

function indent(state: State, after: string, { unit }: IndentContext) {
  const margin = state.margins.at(-1);
  if (state.inside || margin === undefined) return null; // as the line above
  return /^\s*[}\])]/.test(after) ? margin : margin + unit;
}

export const axon = StreamLanguage.define<State>({
  name: "axon",
  startState: () => ({ inside: null, before: null, margins: [] }),
  token,
  indent,
  tokenTable: {
    declared: tags.function(tags.definition(tags.variableName)),
    interpolation: tags.special(tags.string),
    builtInType: tags.standard(tags.variableName),
  },
  languageData: {
    commentTokens: { line: "//", block: { open: "/*", close: "*/" } },
    indentOnInput: /^\s*[}\])]$/,
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
  },
});

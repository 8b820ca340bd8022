// Colours by the shape of a word. Which words are instructions is the engine's business.

import { HighlightStyle, StreamLanguage, type StringStream, syntaxHighlighting } from "@codemirror/language";
import { Compartment, EditorState, type Extension, Prec } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { nextTask, SLICE } from "./long-texts";
import type { Language } from "./protocol";

type Rule = [pattern: RegExp, token: string | null];

function firstMatch(stream: StringStream, rules: Rule[]): string | null {
  for (const [pattern, token] of rules) if (stream.match(pattern)) return token;
  stream.next();
  return null;
}

const STRING: Rule = [/^"(?:[^"\\]|\\.)*"?/, "string"];
const NUMBER: Rule = [/^-?(?:0x[\da-z]+|\d+(?:\.\d*)?(?:e[+-]?\d+)?)\b/i, "number"];

const VIRTUAL_REGISTER: Rule = [/^[vsa]#\d+(?:\[[\d:]+\])?/, "variableName"];

const IR_RULES: Rule[] = [
  VIRTUAL_REGISTER,
  [/^;.*/, "comment"],
  [/^(?:unordered|monotonic|acquire|release|acq_rel|seq_cst|volatile|atomic|syncscope|fence)\b(?![\w.:])/, "modifier"],
  [/^!nontemporal\b/, "modifier"],
  [/^%(?:[\w.$-]+|"[^"]*")/, "variableName"],
  [/^@(?:[\w.$-]+|"[^"]*")/, "labelName"],
  [/^[\w.$-]+:/, "labelName"],
  [/^[!#][\w.$-]*/, "meta"],
  [/^(?:i\d+|ptr|void|half|bfloat|float|double|label|metadata|addrspace)\b/, "typeName"],
  STRING,
  NUMBER,
];

const ir = StreamLanguage.define<{ expectsOpcode: boolean }>({
  startState: () => ({ expectsOpcode: true }),
  token(stream, state) {
    if (stream.sol()) state.expectsOpcode = true;
    if (stream.eatSpace()) return null;
    const token = firstMatch(stream, IR_RULES);
    if (token === "modifier") state.expectsOpcode = false;
    if (token !== null || !/\w/.test(stream.current())) return token;
    stream.eatWhile(/[\w.]/);
    const isOpcode = state.expectsOpcode;
    state.expectsOpcode = false;
    return isOpcode ? "keyword" : null;
  },
  languageData: { commentTokens: { line: ";" } },
});

const OPERAND_RULES: Rule[] = [
  VIRTUAL_REGISTER,
  [/^(?:[vsa]|acc|ttmp)(?:\d+\b(?:\.[lh]\b)?|(?=\[))/, "variableName"],
  [/^(?:vcc|exec)(?:_lo|_hi)?\b|^(?:m0|scc|null|off)\b/, "variableName"],
  [/^\\[\w@()]+/, "typeName"],
  [/^\.L[\w.$]+/, "labelName"],
  STRING,
  NUMBER,
  [/^[\w.$@]+/, null],
];

interface AssemblyState {
  place: "start" | "operands" | "directive";
  inComment: boolean;
}

const assembly = StreamLanguage.define<AssemblyState>({
  startState: () => ({ place: "start", inComment: false }),
  token(stream, state) {
    if (stream.sol()) state.place = "start";
    if (state.inComment || stream.match("/*")) {
      state.inComment = !stream.match(/^.*?\*\//);
      if (state.inComment) stream.skipToEnd();
      return "comment";
    }
    if (stream.eatSpace()) return null;
    if (stream.match(/^(?:;|\/\/).*/)) return "comment";
    if (stream.match("::")) {
      state.place = "start";
      return null;
    }
    if (state.place === "start") {
      if (stream.match(/^[\w.$]+:(?!\S)/)) return "labelName";
      state.place = stream.peek() === "." ? "directive" : "operands";
      if (stream.match(/^[a-z_]\w*/i)) return "keyword";
    }
    if (state.place === "operands") return firstMatch(stream, OPERAND_RULES);
    firstMatch(stream, [STRING, [/^[^;/"]+/, null]]);
    return "meta";
  },
  languageData: { commentTokens: { line: ";" } },
});

const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.comment, class: "token-comment" },
    { tag: tags.keyword, class: "token-opcode" },
    { tag: tags.labelName, class: "token-label" },
    { tag: tags.meta, class: "token-directive" },
    { tag: tags.modifier, class: "token-ordering" },
    { tag: tags.number, class: "token-number" },
    { tag: tags.string, class: "token-string" },
    { tag: tags.typeName, class: "token-type" },
    { tag: tags.variableName, class: "token-register" },
  ]),
);

const plain = Prec.highest(StreamLanguage.define({ token: (stream) => (stream.skipToEnd(), null) }));
const override = new Compartment();

/**
 * CodeMirror takes all of a new text to be in view, and parses it for 20 ms. A change of language makes it parse only
 * the start, and then what is really in view.
 */
export const longChangesSkipColours: Extension = [
  override.of([]),
  EditorState.transactionExtender.of(({ changes }) => {
    let longest = 0;
    changes.iterChangedRanges((_from, _to, from, to) => (longest = Math.max(longest, to - from)));
    return longest > SLICE / 16 ? { effects: override.reconfigure(plain) } : null;
  }),
  EditorView.updateListener.of(({ view, state, docChanged }) => {
    const restore = (): void => view.dispatch({ effects: override.reconfigure([]) });
    if (docChanged && override.get(state) === plain) void nextTask().then(restore);
  }),
];

/** A long line of IR ends in its scope and ordering, and one of assembly in a comment. */
export const languages: Record<Language, Extension> = {
  ir: [ir, colours, EditorView.lineWrapping],
  assembly: [assembly, colours],
};

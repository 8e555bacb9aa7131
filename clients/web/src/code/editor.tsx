import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Bytes } from "../types";
import { languageOf } from "./languages";

const NONCE = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";

/** A BOM and uniform CRLF are kept out of the editor, and put back around whatever it holds. */
function unwrap(text: string): [string, (inner: string) => string] {
  const bom = text.startsWith("\ufeff") ? "\ufeff" : "";
  const end = text.includes("\r\n") && !/(?<!\r)\n/.test(text) ? "\r\n" : "\n";
  return [text.slice(bom.length).replaceAll(end, "\n"), (inner) => bom + inner.replaceAll("\n", end)];
}

interface Props {
  path: Bytes;
  label: string;
  text: string;
  /** Without this it is read-only. */
  change?: (text: string) => void;
  save?: () => void;
  line?: number;
}

export function Editor(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const own = useRef<{ props: Props; view?: EditorView; text?: string; wrap?: (inner: string) => string }>({
    props,
  }).current;
  own.props = props;

  useLayoutEffect(() => {
    const isReadOnly = !props.change;
    const save = () => (own.props.save?.(), true);
    own.text = undefined;
    const view = new EditorView({
      parent: host.current ?? undefined,
      extensions: [
        [lineNumbers(), highlightSpecialChars(), history(), search(), syntaxHighlighting(classHighlighter)],
        [EditorView.cspNonce.of(NONCE), EditorView.lineWrapping, EditorState.lineSeparator.of("\n")],
        [EditorState.readOnly.of(isReadOnly), languageOf(props.path) ?? []],
        EditorView.contentAttributes.of({ "aria-label": props.label, tabindex: "0" }),
        keymap.of([{ key: "Mod-s", run: save }, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (!docChanged || transactions.some((made) => made.isUserEvent("given"))) return;
          own.text = own.wrap?.(state.doc.toString()) ?? "";
          own.props.change?.(own.text);
        }),
      ],
    });
    own.view = view;
    return () => view.destroy();
  }, [!props.change]);

  useLayoutEffect(() => {
    if (!own.view || own.text === props.text) return;
    const [inner, wrap] = unwrap(props.text);
    const { doc, selection } = own.view.state;
    const annotations = Transaction.addToHistory.of(own.text !== undefined);
    Object.assign(own, { text: props.text, wrap });
    const anchor = Math.min(selection.main.head, inner.length);
    own.view.dispatch({
      changes: { from: 0, to: doc.length, insert: inner },
      selection: { anchor },
      userEvent: "given",
      annotations,
    });
  });

  useLayoutEffect(() => {
    if (!own.view || !props.line || props.line > own.view.state.doc.lines) return;
    const { from, to } = own.view.state.doc.line(props.line);
    own.view.dispatch({
      selection: { anchor: from, head: to },
      effects: EditorView.scrollIntoView(from, { y: "center" }),
    });
    own.view.focus();
  }, [props.line]);
  return <div class="editor" ref={host} />;
}

/** Sets some of an editor's lines apart, by giving them the class `undecided`. */
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

const UNDECIDED = Decoration.line({ class: "undecided" });

/** Takes the numbers of the lines, in order. */
export const highlightLines = StateEffect.define<number[]>();

export const highlightedLines = StateField.define({
  create: () => Decoration.none,
  update(lines, { changes, effects, newDoc }) {
    const numbers = effects.findLast((effect) => effect.is(highlightLines))?.value;
    if (!numbers) return lines.map(changes);
    const present = numbers.filter((number) => number <= newDoc.lines);
    return Decoration.set(present.map((number) => UNDECIDED.range(newDoc.line(number).from)));
  },
  provide: (field) => EditorView.decorations.from(field),
});

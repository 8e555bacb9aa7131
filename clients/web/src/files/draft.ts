/** The person's unsaved text for one file. */
import type { OpenConflict } from "../merge/merge";

/** What the key of a draft's note begins with. The path follows. */
export const DRAFT = "file:";

export interface FileDraft {
  /** The saved text that the draft is to replace; null for a file that is new. */
  base: string | null;
  text: string;
  /** Conflicts with `base` that a merge found, and that the person has not decided. */
  open?: OpenConflict[];
}

/** The editor protocol's tasks and answers, as docs/editors.md describes them. */
import type { BufferNote2, Bytes, Focus } from "../web";

export interface TextFormat {
  bom: boolean;
  crlf: boolean;
  final_newline: boolean;
}

/** Replaces the lines from `start` up to `end`, counted from 0. */
export interface LineEdit {
  start: number;
  end: number;
  lines: string[];
}

export interface BufferEdit {
  path: Bytes;
  revision: string;
  edits: LineEdit[];
  format: TextFormat;
}

export interface BufferReading {
  revision: string;
  modified: boolean;
  editable: boolean;
  lines: Bytes | null;
  format: TextFormat;
}

export interface Description {
  active?: Focus;
  buffers: BufferNote2[];
}

export type Task = { id: number; expires: number } & (
  | { task: "read"; path: Bytes }
  | { task: "edit"; buffers: BufferEdit[] }
  | { task: "save"; path: Bytes }
  | { task: "describe" }
  | { task: "reload"; paths: Bytes[] }
  | { task: "role"; owner: boolean }
);

export type Answer =
  | { task: "read"; buffer: BufferReading | null; ready: boolean }
  | { task: "edit"; edited: number }
  | { task: "save"; saved: boolean }
  | ({ task: "describe" } & Description)
  | { task: "declined" };

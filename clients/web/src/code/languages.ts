import { cpp } from "@codemirror/lang-cpp";
import { css } from "@codemirror/lang-css";
import { go } from "@codemirror/lang-go";
import { html } from "@codemirror/lang-html";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { markdown } from "@codemirror/lang-markdown";
import { python } from "@codemirror/lang-python";
import { rust } from "@codemirror/lang-rust";
import { yaml } from "@codemirror/lang-yaml";
import { type Language, StreamLanguage } from "@codemirror/language";
import { csharp, java, kotlin } from "@codemirror/legacy-modes/mode/clike";
import { lua } from "@codemirror/legacy-modes/mode/lua";
import { ruby } from "@codemirror/legacy-modes/mode/ruby";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { extensionOf } from "../bytes";
import type { Bytes } from "../types";

const LANGUAGES: [string, () => Language][] = [
  ["c h cc cpp cxx hh hpp", () => cpp().language],
  ["cs", () => StreamLanguage.define(csharp)],
  ["css scss", () => css().language],
  ["go", () => go().language],
  ["html htm svg xml vue", () => html().language],
  ["java", () => StreamLanguage.define(java)],
  ["js mjs cjs jsx tsx", () => javascript({ typescript: true, jsx: true }).language],
  ["ts mts", () => javascript({ typescript: true }).language],
  ["json", () => json().language],
  ["kt", () => StreamLanguage.define(kotlin)],
  ["lua", () => StreamLanguage.define(lua)],
  ["md markdown", () => markdown().language],
  ["py pyi", () => python().language],
  ["rb", () => StreamLanguage.define(ruby)],
  ["rs", () => rust().language],
  ["sh bash zsh", () => StreamLanguage.define(shell)],
  ["toml", () => StreamLanguage.define(toml)],
  ["yaml yml", () => yaml().language],
];

export const languageOf = (path: Bytes): Language | undefined =>
  LANGUAGES.find(([extensions]) => extensions.split(" ").includes(extensionOf(path)))?.[1]();

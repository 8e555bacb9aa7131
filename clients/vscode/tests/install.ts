/** Installs the packed extension once, in a directory that every test's code-server uses. */
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";

function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} is not set: run these tests with \`make test-vscode\``);
  return value;
}

const VSIX = required("VSIX");
const PREFIX = required("CODE_SERVER");

/** conda-forge's launcher is not used, because it runs whichever Node is on PATH. */
export const NODE = join(PREFIX, "bin/node");
export const CODE_SERVER = [join(PREFIX, "share/code-server"), "--extensions-dir", join(dirname(VSIX), "extensions")];
export const WITHOUT_GALLERY = { EXTENSIONS_GALLERY: "{}" };

export default function install(): void {
  const env = { HOME: join(dirname(VSIX), "home"), ...WITHOUT_GALLERY };
  execFileSync(NODE, [...CODE_SERVER, "--install-extension", VSIX], { env });
}

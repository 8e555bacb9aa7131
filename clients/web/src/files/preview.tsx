/** Files shown as they are meant to look. None of them gets to run a script. */
import { useMemo } from "preact/hooks";
import { addressOf } from "../api";
import { extensionOf, lastName } from "../bytes";
import type { Bytes } from "../types";
import { Markdown } from "./markdown";
import { Pdf } from "./pdf";

export const isImage = (path: Bytes): boolean => /^(png|jpe?g|gif|webp|avif|bmp|ico|svg)$/.test(extensionOf(path));

export const hasPreview = (path: Bytes): boolean =>
  isImage(path) || /^(md|markdown|html?|pdf)$/.test(extensionOf(path));

export function Preview({ path, rev, raw, text }: { path: Bytes; rev?: string; raw: Uint8Array; text: string | null }) {
  // Changes with the content, so that the browser asks for it again.
  const sum = useMemo(() => raw.reduce((sum, byte) => (Math.imul(sum, 31) + byte) | 0, 0), [raw]);
  const [address, extension] = [`${addressOf(path, { rev })}&sum=${sum}`, extensionOf(path)];
  if (extension === "pdf") return <Pdf key={sum} raw={raw} />;
  if (extension.startsWith("htm")) return <iframe class="page" sandbox="" title={lastName(path)} src={address} />;
  if (!isImage(path)) return <Markdown path={path} rev={rev} text={text ?? ""} />;
  return (
    <div class="images">
      <img alt={lastName(path)} src={address} />
    </div>
  );
}

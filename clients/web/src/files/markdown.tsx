/** Markdown as elements, made from the parser's tokens. No string is ever taken for HTML. */
import MarkdownIt from "markdown-it";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { addressOf } from "../api";
import { textOf } from "../bytes";
import { href } from "../route";
import type { Bytes } from "../types";

const parser = new MarkdownIt({ html: false });

type Token = ReturnType<typeof parser.parse>[number];

/** The project's file that a link in `from` leads to, if it leads to one. */
function resolve(from: Bytes, link: string): string | undefined {
  try {
    const url = new URL(link, `project://top/${textOf(from).split("/").map(encodeURIComponent).join("/")}`);
    return url.protocol === "project:" && url.host === "top" ? decodeURIComponent(url.pathname.slice(1)) : undefined;
  } catch {
    return undefined;
  }
}

function build(tokens: Token[], path: Bytes, rev?: string): ComponentChildren[] {
  const open: [Token | undefined, ComponentChildren[]][] = [[undefined, []]];
  const element = (token: Token, children: ComponentChildren[]) => {
    const link = String(token.attrGet(token.type === "image" ? "src" : "href") ?? "");
    const file = link ? resolve(path, link) : undefined;
    switch (token.type) {
      case "inline":
        return build(token.children ?? [], path, rev);
      case "text":
        return token.content;
      case "softbreak":
        return " ";
      case "code_inline":
        return <code>{token.content}</code>;
      case "fence":
      case "code_block":
        return <pre>{token.content}</pre>;
      case "image":
        return file ? (
          <img alt={token.content} src={addressOf(file, { rev })} />
        ) : (
          <span class="faint">[{token.content || "image"}]</span>
        );
      case "link_open":
        if (file) return <a href={href({ view: "files", path: file })}>{children}</a>;
        return /^(https?|mailto):/i.test(link) ? (
          <a href={link} target="_blank" rel="noreferrer">
            {children}
          </a>
        ) : (
          children
        );
      default:
        return token.hidden || !token.tag ? children : h(token.tag, { start: token.attrGet("start") }, children);
    }
  };
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push([token, []]);
      continue;
    }
    const [opener = token, children = []] = token.nesting === -1 ? (open.pop() ?? []) : [];
    open.at(-1)?.[1].push(element(opener, children));
  }
  return open[0]?.[1] ?? [];
}

export function Markdown({ path, rev, text }: { path: Bytes; rev?: string; text: string }) {
  const content = useMemo(() => build(parser.parse(text.replace(/^\ufeff/, ""), {}), path, rev), [text, rev]);
  return (
    <div class="prose" tabIndex={0}>
      {content}
    </div>
  );
}

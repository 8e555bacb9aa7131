/** A PDF's pages, drawn as the person scrolls. PDF.js is loaded only for this, and without its scripting. */
import type { PDFDocumentProxy } from "pdfjs-dist";
import { useEffect, useRef, useState } from "preact/hooks";
import { useLoad } from "../hooks";
import { Await, More } from "../parts";

const LIBRARY = "/pdf.js";
const WIDTH = 820;

async function open(raw: Uint8Array): Promise<PDFDocumentProxy> {
  const library = (await import(LIBRARY)) as typeof import("pdfjs-dist");
  library.GlobalWorkerOptions.workerSrc = "/pdf-worker.js";
  return library.getDocument({ data: raw.slice(), isEvalSupported: false, useWasm: false }).promise;
}

function Sheet({ pdf, number }: { pdf: PDFDocumentProxy; number: number }) {
  const own = useRef<HTMLCanvasElement>(null);
  const words = useLoad(async () => {
    const [page, canvas] = [await pdf.getPage(number), own.current];
    const { width, height } = page.getViewport({ scale: 1 });
    const viewport = page.getViewport({ scale: (WIDTH * devicePixelRatio) / Math.max(width, height / 4) });
    if (canvas)
      await page.render({ canvas: Object.assign(canvas, { width: viewport.width, height: viewport.height }), viewport })
        .promise;
    return (await page.getTextContent()).items.map((item) => ("str" in item ? item.str : "")).join(" ");
  }, number);
  return (
    <canvas
      ref={own}
      width={WIDTH}
      height={WIDTH * 1.3}
      role="img"
      aria-label={`Page ${number}: ${words.data ?? words.error?.message ?? ""}`}
    />
  );
}

export function Pdf({ raw }: { raw: Uint8Array }) {
  const loaded = useLoad(() => open(raw), "pdf");
  const [shown, setShown] = useState(2);
  useEffect(() => () => void loaded.data?.destroy(), [loaded.data]);
  return (
    <Await from={loaded}>
      {(pdf) => (
        <div class="pdf" tabIndex={0}>
          {Array.from({ length: Math.min(shown, pdf.numPages) }, (_, at) => (
            <Sheet key={at} pdf={pdf} number={at + 1} />
          ))}
          {shown < pdf.numPages && <More key={shown} load={() => setShown(shown + 2)} />}
        </div>
      )}
    </Await>
  );
}

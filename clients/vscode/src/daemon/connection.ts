/** One JSON-RPC connection to the daemon. */
import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { type ApiError, type Bytes, rawOf, type Results } from "../web";

export class DaemonError extends Error {
  constructor(
    readonly code: ApiError["code"] | "disconnected",
    message: string,
    readonly hint?: string | null,
  ) {
    super(message);
  }
}

export const disconnected = (): DaemonError => new DaemonError("disconnected", "the daemon is not connected");

interface Incoming {
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string; data?: ApiError };
}

export interface Reply<Result> {
  result: Result;
  /** The bytes of the `data` notifications that came before the reply. */
  data: Buffer;
}

export class Connection {
  /** Is called with the parameters of each `event` or `editor` notification. */
  onNotification: (params: unknown) => void = () => {};
  readonly closed: Promise<void>;
  /** The daemon serves a connection's requests in order, so each reply is for the first of these. */
  private readonly waiting: { resolve(reply: Reply<unknown>): void; reject(error: Error): void }[] = [];
  private data: Uint8Array[] = [];
  private lastId = 0;

  private constructor(private readonly socket: Socket) {
    // Node's readline is of no use here: it also ends a line at U+2028, which JSON may contain.
    let unfinished = "";
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.receive(JSON.parse(line) as Incoming);
    });
    // The event `close` follows every error.
    socket.on("error", () => {});
    this.closed = new Promise((resolve) => socket.on("close", () => resolve()));
    void this.closed.then(() => this.waiting.splice(0).forEach((request) => request.reject(disconnected())));
  }

  static async open(path: string): Promise<Connection> {
    const socket = createConnection(path);
    await once(socket, "connect");
    return new Connection(socket);
  }

  request<Method extends keyof Results>(method: Method, params: object): Promise<Reply<Results[Method]>> {
    return new Promise((resolve, reject) => {
      if (!this.socket.writable) return reject(disconnected());
      this.waiting.push({ resolve: (reply) => resolve(reply as Reply<Results[Method]>), reject });
      this.socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++this.lastId, method, params })}\n`);
    });
  }

  close(): void {
    this.socket.destroy();
  }

  private receive({ method, params, result, error }: Incoming): void {
    if (method === "data") {
      this.data.push(rawOf((params as { bytes: Bytes }).bytes));
    } else if (method === "event" || method === "editor") {
      this.onNotification(params);
    } else if (method === undefined) {
      const request = this.waiting.shift();
      if (error) request?.reject(new DaemonError(error.data?.code ?? "usage", error.message, error.data?.hint));
      else request?.resolve({ result, data: Buffer.concat(this.data) });
      this.data = [];
    }
  }
}

/** This window's project: its connections to the daemon, which are made again whenever they are lost. */
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { EventEmitter } from "vscode";
import { realPath } from "../editor/documents";
import { Link } from "../editor/link";
import { type Results, textOf } from "../web";
import { Connection, disconnected, type Reply } from "./connection";
import { startDaemon } from "./program";

/** Milliseconds between attempts to reach a daemon that has gone. */
const RECONNECT_DELAY = 250;

/** Windows tell each other from other editors by this start of their names. */
export const EDITOR_PREFIX = "vscode-";

export class Project {
  readonly editorName = EDITOR_PREFIX + randomUUID();
  /** The project's top directory, which may be above the window's folder. */
  root: string;
  isOwner = false;

  private readonly changed = new EventEmitter<void>();
  /** Fires for each of the daemon's events, and when the connection or the owner changes. */
  readonly onChange = this.changed.event;

  private live?: { requests: Connection; link: Link };
  private connecting?: Promise<void>;
  private retry?: NodeJS.Timeout;
  private lastEvent?: number;
  private isClosed = false;

  constructor(folder: string) {
    this.root = realPath(folder);
  }

  get isConnected(): boolean {
    return this.live !== undefined;
  }

  private get place(): { cwd: string; home: string } {
    return { cwd: this.root, home: realPath(homedir()) };
  }

  /** Sends a request that takes no `place`. */
  async request<Method extends keyof Results>(method: Method, params: object): Promise<Reply<Results[Method]>> {
    if (!this.live) throw disconnected();
    return this.live.requests.request(method, params);
  }

  async call<Method extends keyof Results>(method: Method, params: object = {}): Promise<Results[Method]> {
    return (await this.request(method, { place: this.place, ...params })).result;
  }

  /** Like `call`, for a method that sends `data`. */
  async read(method: keyof Results, params: object): Promise<Buffer> {
    return (await this.request(method, { place: this.place, ...params })).data;
  }

  /** Connects unless it is connected, and starts the daemon if need be. */
  async connect(): Promise<void> {
    if (!this.live) await this.connectTo(await startDaemon());
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.retry);
    this.live?.requests.close();
  }

  private async connectTo(socket: string): Promise<void> {
    if (this.live) return;
    this.connecting ??= this.attach(socket).finally(() => (this.connecting = undefined));
    await this.connecting;
  }

  private async attach(socket: string): Promise<void> {
    const requests = await Connection.open(socket);
    try {
      requests.onNotification = (event) => {
        this.lastEvent = (event as { seq: number }).seq;
        this.changed.fire();
      };
      const subscription = await requests.request("events.subscribe", { place: this.place, after: this.lastEvent });
      this.lastEvent ??= subscription.result.after;
      this.root = textOf((await requests.request("projects.find", { place: this.place })).result.path);

      const connection = await Connection.open(socket);
      const link = new Link(connection, this.root, (isOwner) => {
        this.isOwner = isOwner;
        this.changed.fire();
      });
      void requests.closed.then(() => link.dispose());
      await link.attach(this.place, this.editorName);
      this.live = { requests, link };
      void Promise.race([requests.closed, connection.closed]).then(() => {
        requests.close();
        this.live = undefined;
        this.changed.fire();
        this.keepTrying(socket);
      });
    } catch (error) {
      requests.close();
      throw error;
    }
    this.changed.fire();
  }

  /** This starts no daemon, because one that has gone may have been stopped on purpose. */
  private keepTrying(socket: string): void {
    clearTimeout(this.retry);
    if (this.isClosed) return;
    this.retry = setTimeout(() => void this.connectTo(socket).catch(() => this.keepTrying(socket)), RECONNECT_DELAY);
  }
}

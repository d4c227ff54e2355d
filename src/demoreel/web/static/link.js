// The WebSocket: the messages of messages.py go out, and the updates of tabs.py come in.

/** @type {Record<number, Connection>} */
const CLOSE_STATES = { 4000: "finished", 4001: "full", 4002: "failed" };
const RETRY_MS = 1000;
const MOTION_MS = 2; // Some mice report 8,000 times a second.

/** @typedef {{ news: Update, encoded: Uint8Array<ArrayBuffer>, updates: number }} Backlog */

/**
 * @typedef {object} Listener
 * @property {() => void} opened
 * @property {(news: Update, picture: ImageBitmap | null, updates: number) => void} updated
 * @property {(why: Connection) => void} closed
 */

export class Link {
  /** @type {WebSocket} */
  #socket;
  #listener;
  /** @type {{ x: number, y: number }} */
  #motion = null;
  /** @type {Backlog} */
  #backlog = null; // The updates that wait for their turn, merged into one.
  #arrivals = Promise.resolve();

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#connect();
  }

  /** @param {string} type @param {object} [fields] */
  send(type, fields) {
    this.#flushMotion();
    this.#write({ type, ...fields });
  }

  /** @param {number} x @param {number} y */
  move(x, y) {
    if (!this.#motion) setTimeout(() => this.#flushMotion(), MOTION_MS);
    this.#motion = { x: (this.#motion?.x ?? 0) + x, y: (this.#motion?.y ?? 0) + y };
  }

  #flushMotion() {
    if (this.#motion) this.#write({ type: "motion", ...this.#motion });
    this.#motion = null;
  }

  /** @param {object} message */
  #write(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #connect() {
    this.#socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#inTurn(() => this.#listener.opened());
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = ({ code }) => {
      this.#backlog = null;
      this.#inTurn(() => this.#listener.closed(CLOSE_STATES[code] ?? "lost"));
      if (!(code in CLOSE_STATES)) setTimeout(() => this.#reconnect(), RETRY_MS);
    };
  }

  // A browser does not say why a socket was refused, but it does say why a page was.
  async #reconnect() {
    const reply = await fetch(location.pathname, { method: "HEAD" }).catch(Response.error);
    if (reply.status === 403) this.#inTurn(() => this.#listener.closed("replaced"));
    else this.#connect();
  }

  // Runs work in order. Decoding a picture takes a while, and no later update may overtake it.
  /** @param {() => void | Promise<void>} work */
  #inTurn(work) {
    this.#arrivals = this.#arrivals.then(work).catch(reportError);
  }

  // A browser that has fallen behind decodes only the latest picture, and so catches up at once.
  /** @param {ArrayBuffer} data */
  #receive(data) {
    if (!this.#backlog) {
      this.#backlog = { news: {}, encoded: null, updates: 0 };
      const backlog = this.#backlog;
      this.#inTurn(() => this.#deliver(backlog));
    }
    const size = new DataView(data).getUint32(0, true);
    const news = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, size)));
    Object.assign(this.#backlog.news, news);
    if (data.byteLength > 4 + size) this.#backlog.encoded = new Uint8Array(data, 4 + size);
    this.#backlog.updates += 1;
  }

  /** @param {Backlog} backlog */
  async #deliver(backlog) {
    if (backlog === this.#backlog) this.#backlog = null;
    const picture = backlog.encoded && (await createImageBitmap(new Blob([backlog.encoded])));
    this.#listener.updated(backlog.news, picture, backlog.updates);
    picture?.close();
  }
}

// The body of a request or a response: bytes, a stream, or a stream that is still the host's.

import { BYTES, LINGER_MS, builtin, concat, readable, request, tagOf, takeHandle, viewOf, web } from "./host.js";

const { encodeUtf8, decodeText } = import.meta;

/**
 * The standard gives scripts no way to ask, so this reads a field of the pinned polyfill.
 * @param {any} stream
 */
const wasRead = (stream) => Boolean(stream?.locked || stream?._disturbed);

/** @param {ReadableStream<Bytes>} stream */
export function unread(stream) {
  if (wasRead(stream)) throw new TypeError("the body's stream has already been read");
  return stream;
}

export class Content {
  /** @type {Bytes | Promise<Bytes> | undefined} */
  bytes;
  /** @type {ReadableStream<Bytes> | undefined} */
  stream;
  /** @type {Handle | undefined} */
  handle;
  /** @type {AbortSignal | undefined} */
  signal;
  /** @type {string | undefined} */
  type;
  /** @type {<T>(transfer: Promise<T>) => Promise<T>} */
  during = (transfer) => transfer;
  isUsed = false;

  /**
   * @param {any} init
   * @returns {Content | null}
   */
  static from(init) {
    if (init === undefined || init === null) return null;
    if (init instanceof Content) return init;
    return Object.assign(new Content(), extract(init));
  }

  /** The bytes are kept, so a body can be read again. */
  whole() {
    return (this.bytes ??= this.#collect());
  }

  async #collect() {
    const handle = this.stream ? takeHandle(unread(this.stream)) : this.handle;
    if (handle) return this.during(request("stream.readAll", [handle], this.signal, LINGER_MS));
    const pieces = [];
    for await (const chunk of this.stream ?? []) pieces.push(viewOf(chunk) ?? encodeUtf8(String(chunk)));
    return concat(pieces);
  }

  toStream() {
    if (this.handle && !this.bytes) this.stream ??= readable(this.handle, this.signal, this.during);
    /** @type {UnderlyingDefaultSource<Bytes>} */
    const source = {
      pull: async (controller) => {
        const bytes = await this.whole();
        if (bytes.length) controller.enqueue(bytes.slice());
        controller.close();
      },
    };
    return (this.stream ??= new web.ReadableStream(source, { highWaterMark: 0 }));
  }

  clone() {
    const copy = Object.assign(new Content(), { type: this.type });
    if (!this.bytes) [this.stream, copy.stream] = unread(this.toStream()).tee();
    else copy.bytes = this.bytes instanceof Promise ? this.bytes.then((it) => it.slice()) : this.bytes.slice();
    return copy;
  }
}

/**
 * @param {any} init
 * @returns {Partial<Content>}
 */
function extract(init) {
  const [view, tag] = [viewOf(init), tagOf(init)];
  if (view) return { bytes: view.slice() };
  if (init[BYTES]) return { bytes: init[BYTES].slice(), type: init.type || undefined };
  if (tag === "FormData") return builtin("encodeForm", "multipart.js")(init);
  if (tag === "ReadableStream") return { stream: init };
  if (init[Symbol.asyncIterator]) return { stream: /** @type {any} */ (web.ReadableStream).from(init) };
  const isForm = typeof init === "object" && init instanceof web.URLSearchParams;
  const type = isForm ? "application/x-www-form-urlencoded" : "text/plain";
  return { bytes: encodeUtf8(String(init)), type: `${type};charset=UTF-8` };
}

/** @type {(body: Body) => Content | null} */
export let contentOf;

export class Body {
  #content;

  static {
    contentOf = (body) => body.#content;
  }

  /**
   * @param {unknown} init
   * @param {import("./headers.js").Headers} headers
   */
  constructor(init, headers) {
    this.#content = Content.from(init);
    this.headers = headers;
    if (this.#content?.type && !headers.has("content-type")) headers.set("content-type", this.#content.type);
  }

  get body() {
    return this.#content?.toStream() ?? null;
  }

  /** A script can keep a value of its own under this name. */
  set body(value) {
    Object.defineProperty(this, "body", { value, writable: true, enumerable: true, configurable: true });
  }

  get bodyUsed() {
    return this.#content?.isUsed || wasRead(this.#content?.stream);
  }

  async bytes() {
    if (!this.#content) return new Uint8Array();
    this.#content.isUsed = true;
    return this.#content.whole();
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  /** What a server sent follows its charset, where a browser would take it for UTF-8. */
  async text() {
    const declared = this.#content?.type ?? this.#type;
    return decodeText(await this.bytes(), /;\s*charset\s*=\s*"?([^";]+)/i.exec(declared)?.[1] ?? "utf-8");
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async blob() {
    return new web.Blob([await this.bytes()], { type: this.#type });
  }

  /** @returns {Promise<FormData>} */
  async formData() {
    return builtin("decodeForm", "multipart.js")(await this.bytes(), this.#type);
  }

  get #type() {
    return this.headers.get("content-type") ?? "";
  }
}

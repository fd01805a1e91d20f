import { Body, Content, contentOf } from "./body.js";
import { Headers } from "./headers.js";
import { abort, callNumber, opensHttp, request, takeHandle, web, writable } from "./host.js";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
/** The only headers that follow a redirect to another origin. Any other may be a credential. */
const HARMLESS = ["accept", "accept-language", "content-type", "user-agent"];
/** Further requests wait for their turn. */
const MAX_IN_FLIGHT = 64;
/** Each holds a connection. Beyond this many, the oldest is read into memory. */
const MAX_UNREAD = 32;
/** How long a call that has its result waits for a request that it did not await. */
const LINGER_MS = { reading: 500, changing: 10_000 };

/** @typedef {ConstructorParameters<typeof Headers>[0]} HeadersInit */

/** @type {(request: Request) => AbortSignal | undefined} */
let givenSignal;

export class Request extends Body {
  /** @type {AbortSignal | undefined} */
  #signal;

  static {
    givenSignal = (request) => request.#signal;
  }

  /**
   * @param {unknown} input
   * @param {{ method?: string, headers?: HeadersInit, body?: unknown, redirect?: string, signal?: AbortSignal | null } | null} [options]
   */
  constructor(input, options) {
    const init = options ?? {};
    /** @type {Request | undefined} */
    const base = input instanceof Request ? input : undefined;
    const body = init instanceof Request ? contentOf(init) : init.body;
    super(body ?? (base && contentOf(base)), new Headers(init.headers ?? base?.headers));
    // One that does not parse goes to the gate as it is, which says what a URL can be.
    /** @type {string} */
    this.url = base?.url ?? import.meta.parseUrl(String(input).toWellFormed())?.href ?? String(input);
    /** @type {string} */
    this.method = (init.method ?? base?.method ?? "GET").toUpperCase();
    /** @type {string} */
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    this.#signal = init.signal === undefined ? base && base.#signal : (init.signal ?? undefined);
  }

  get signal() {
    return (this.#signal ??= new web.AbortController().signal);
  }

  clone() {
    return new Request(this, { body: contentOf(this)?.clone() });
  }

  get [Symbol.toStringTag]() {
    return "Request";
  }
}

export class Response extends Body {
  url = "";
  redirected = false;
  type = "default";

  /**
   * @param {unknown} [body]
   * @param {{ status?: number, statusText?: string, headers?: HeadersInit }} init
   */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, new Headers(headers));
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }

  /**
   * @param {unknown} value
   * @param {ConstructorParameters<typeof Response>[1]} [init]
   */
  static json(value, init) {
    const content = Object.assign(Content.from(JSON.stringify(value)) ?? {}, { type: "application/json" });
    return new Response(content, init);
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    return new Response(null, { status, headers: { location: url } });
  }

  static error() {
    return Object.assign(new Response(null, { status: 0 }), { type: "error" });
  }

  clone() {
    const { url, redirected, type } = this;
    return Object.assign(new Response(contentOf(this)?.clone(), this), { url, redirected, type });
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }
}

/** The fetches of one call. Those that an earlier call left will never end. */
class Traffic {
  static #current = new Traffic();
  #call = callNumber();
  #inFlight = 0;
  /** @type {Set<(value?: unknown) => void>} */
  #waiting = new Set();
  /** @type {Content[]} */
  #unread = [];

  static get current() {
    if (this.#current.#call !== callNumber()) this.#current = new Traffic();
    return this.#current;
  }

  /** A promise, if the fetch has to wait for its turn. */
  enter() {
    if (this.#inFlight++ >= MAX_IN_FLIGHT) return new Promise((resolve) => this.#waiting.add(resolve));
  }

  leave() {
    this.#inFlight--;
    const [next] = this.#waiting;
    if (this.#waiting.delete(next)) next();
  }

  /** @param {Content} content */
  async hold(content) {
    this.#unread = [...this.#unread.filter((it) => !it.bytes && !it.stream), content];
    const oldest = this.#unread.length > MAX_UNREAD && this.#unread.shift();
    // Its failure is kept for whoever reads it.
    if (oldest) await Promise.allSettled([oldest.whole()]);
  }
}

/**
 * Each hop of a redirect is a request of its own, which the gate judges like the first.
 * @param {ConstructorParameters<typeof Request>} args
 */
export async function fetch(...args) {
  const [{ stack }, traffic, first] = [new Error(), Traffic.current, new Request(...args)];
  const turn = traffic.enter();
  try {
    if (turn) await turn;
    const response = await follow(first);
    const content = contentOf(response);
    if (content?.handle) await traffic.hold(content);
    return response;
  } catch (error) {
    if (error instanceof Error && error.name === "Failure") error.stack = stack;
    throw error;
  } finally {
    traffic.leave();
  }
}

/** @param {Request} first */
async function follow(first) {
  let { url, method } = first;
  let [content, headers] = [contentOf(first), new Headers(first.headers)];
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await (opensHttp ? open : exchangeText)(url, method, headers, content, givenSignal(first));
    const response = Object.assign(reply, { url, redirected: hops > 0, type: "basic" });
    const { status } = response;
    const location = REDIRECTS.includes(status) && response.headers.get("location");
    if (!location || first.redirect === "manual") return response;
    const handle = contentOf(response)?.handle;
    if (handle) await abort(handle);
    if (first.redirect === "error") throw new TypeError(`${url} redirects to ${location}`);

    const next = new web.URL(location, url);
    if (next.origin !== new web.URL(url).origin) {
      headers = new Headers([...headers].filter(([name]) => HARMLESS.includes(name)));
    }
    if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
      [method, content] = ["GET", null];
      headers.delete("content-type");
    } else if (content && !content.bytes) {
      throw new TypeError(`${url} redirects to ${location}, and a stream cannot be sent again`);
    }
    url = next.href;
  }
  throw new TypeError(`more than ${MAX_REDIRECTS} redirects from ${first.url}`);
}

/** @typedef {(url: string, method: string, headers: Headers, content: Content | null, signal?: AbortSignal) => Promise<Response>} Exchange */

/** @param {string} method */
const lingerFor = (method) => LINGER_MS[["GET", "HEAD"].includes(method) ? "reading" : "changing"];

/** @type {Exchange} */
async function open(url, method, headers, content, signal) {
  /** @type {Record<string, unknown>} */
  const outgoing = { url, method, headers: [...headers].filter(([name]) => name !== "content-length") };
  /** @type {{ error?: unknown }} */
  const upload = {};
  if (content?.bytes) {
    outgoing.body = content.bytes instanceof Promise ? await content.bytes : content.bytes;
  } else if (content) {
    outgoing.stream = takeHandle(content.toStream()) ?? (await pipe(content.toStream(), upload));
    if (headers.has("content-length")) outgoing.length = Number(headers.get("content-length"));
  }
  try {
    const reply = await request("http.open", [outgoing], signal, lingerFor(method));
    const body = Object.assign(new Content(), { handle: reply.body, signal });
    return new Response(body, { status: reply.status, statusText: reply.reason, headers: reply.headers });
  } catch (error) {
    const cause = upload.error ?? error;
    if (outgoing.stream) await abort(/** @type {Handle} */ (outgoing.stream));
    throw cause;
  }
}

/**
 * Feeds a script's stream to the host, and returns the end that a request can read.
 * @param {ReadableStream} stream
 * @param {{ error?: unknown }} upload gets what the stream itself fails with
 */
async function pipe(stream, upload) {
  const [reader, writer] = await request("stream.pipe", []);
  const sink = writable(writer);
  stream.pipeTo(sink, { preventAbort: true }).catch((error) => {
    if (error?.name !== "Failure") upload.error = error;
    return abort(writer);
  });
  return reader;
}

/**
 * An app's own `http.request` governs, and it carries text.
 * @type {Exchange}
 */
async function exchangeText(url, method, headers, content, signal) {
  const decoder = new web.TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const body = content ? decoder.decode(await content.whole()) : undefined;
  const outgoing = { url, method, headers: Object.fromEntries(headers), body };
  const reply = await request("http.request", [outgoing], signal, lingerFor(method));
  return new Response(reply.body, reply);
}

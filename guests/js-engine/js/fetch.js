import { Body, Content, contentOf, unread } from "./body.js";
import { Headers } from "./headers.js";
import { LINGER_MS, abort, opensHttp, request, takeHandle, web, writable } from "./host.js";
import { Traffic } from "./traffic.js";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
/** The only headers that follow a redirect to another origin. Any other may be a credential. */
const HARMLESS = ["accept", "accept-language", "content-type", "user-agent"];
const WITHOUT_BODY = [204, 205, 304];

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

/**
 * Each hop of a redirect is a request of its own, which the gate judges like the first.
 * @param {ConstructorParameters<typeof Request>} args
 */
export async function fetch(...args) {
  const [{ stack }, traffic, first] = [new Error(), Traffic.current, new Request(...args)];
  const turn = traffic.enter(givenSignal(first));
  if (turn) await turn;
  try {
    const response = await follow(first);
    const content = contentOf(response);
    if (content?.handle) traffic.hold(content, Number(response.headers.get("content-length")));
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

/** @type {Exchange} */
async function open(url, method, headers, content, signal) {
  /** @type {Record<string, unknown>} */
  const outgoing = { url, method, headers: [...headers].filter(([name]) => name !== "content-length") };
  /** @type {{ error?: unknown }} */
  const upload = {};
  if (content?.bytes) {
    outgoing.body = content.bytes instanceof Promise ? await content.bytes : content.bytes;
  } else if (content) {
    const stream = unread(content.toStream());
    outgoing.stream = takeHandle(stream) ?? (await pipe(stream, upload));
    if (headers.has("content-length")) outgoing.length = Number(headers.get("content-length"));
  }
  try {
    const reply = await request("http.open", [outgoing], signal, LINGER_MS);
    const init = { status: reply.status, statusText: reply.reason, headers: reply.headers };
    if (method === "HEAD" || WITHOUT_BODY.includes(reply.status)) {
      await abort(reply.body);
      return new Response(null, init);
    }
    signal?.addEventListener("abort", () => abort(reply.body), { once: true });
    const { during } = Traffic.current;
    return new Response(Object.assign(new Content(), { handle: reply.body, signal, during }), init);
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
  const reply = await request("http.request", [outgoing], signal, LINGER_MS);
  return new Response(reply.body, reply);
}

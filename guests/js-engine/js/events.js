// Nothing here has a parent, so an event neither bubbles nor is captured.

/** @type {WeakSet<Event>} */
const stopped = new WeakSet();

export class Event {
  /** @type {EventTarget | null} */
  target = null;
  /** @type {EventTarget | null} */
  currentTarget = null;
  defaultPrevented = false;
  timeStamp = performance.now();

  /** @param {unknown} type */
  constructor(type, { bubbles = false, cancelable = false } = {}) {
    this.type = String(type);
    this.bubbles = bubbles;
    this.cancelable = cancelable;
  }

  preventDefault() {
    this.defaultPrevented ||= this.cancelable;
  }

  stopPropagation() {}

  stopImmediatePropagation() {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  /**
   * @param {unknown} type
   * @param {{ detail?: unknown, bubbles?: boolean, cancelable?: boolean }} init
   */
  constructor(type, init = {}) {
    super(type, init);
    this.detail = init.detail ?? null;
  }
}

/** @typedef {((event: Event) => void) | { handleEvent(event: Event): void }} Listener */

export class EventTarget {
  /**
   * For each type, its listeners and whether each is called just once.
   * @type {Map<string, Map<Listener, boolean>>}
   */
  #listeners = new Map();

  /**
   * @param {string} type
   * @param {Listener | null} listener
   * @param {{ once?: boolean, signal?: AbortSignal }} [options]
   */
  addEventListener(type, listener, options) {
    const listeners = this.#listeners.get(type) ?? new Map();
    if (!listener || listeners.has(listener) || options?.signal?.aborted) return;
    this.#listeners.set(type, listeners.set(listener, Boolean(options?.once)));
    options?.signal?.addEventListener("abort", () => listeners.delete(listener));
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    const listeners = this.#listeners.get(event.type) ?? new Map();
    event.target = event.currentTarget = this;
    for (const [listener, once] of [...listeners]) {
      if (stopped.has(event) || !listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        // The other listeners still run, and then the call fails.
        Promise.reject(error);
      }
    }
    event.currentTarget = null;
    stopped.delete(event);
    return !event.defaultPrevented;
  }
}

/** @type {(signal: AbortSignal, reason?: unknown) => AbortSignal} */
let abort;

export class AbortSignal extends EventTarget {
  /** @type {unknown} */
  #reason;
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return signal;
      signal.#reason = reason;
      signal.addEventListener("abort", signal.onabort);
      signal.dispatchEvent(new Event("abort"));
      return signal;
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }

  /** @param {number} ms */
  static timeout(ms) {
    const signal = new AbortSignal();
    const reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => abort(signal, reason), ms);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const signal = new AbortSignal();
    for (const source of signals) {
      if (source.aborted) return abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason), { signal });
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  get [Symbol.toStringTag]() {
    return "AbortSignal";
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

/** @type {(callback: Function, ...args: unknown[]) => number} */
export const setImmediate = (callback, ...args) => setTimeout(callback, 0, ...args);

/** @param {number} id */
export const clearImmediate = (id) => clearTimeout(id);

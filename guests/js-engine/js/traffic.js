// How many fetches a call has under way, and what becomes of bodies that nobody reads.

import { beforeEnd, callNumber } from "./host.js";

/** Further requests wait for their turn. */
const MAX_IN_FLIGHT = 64;
/** Each holds a connection. Beyond this many, the oldest is read into memory. */
const MAX_UNREAD = 32;
/** A body that is known to be larger is the last to be read unasked. */
const SMALL_BYTES = 1 << 20;

/** @typedef {import("./body.js").Content} Content */

/** The fetches of one call. Those that an earlier call left will never end. */
export class Traffic {
  /** @type {Traffic | undefined} */
  static #current;
  #call = callNumber();
  #inFlight = 0;
  /** @type {Set<() => void>} */
  #waiting = new Set();
  /** @type {{ content: Content, length: number }[]} */
  #unread = [];

  static get current() {
    if (!this.#current || this.#current.#call !== callNumber()) this.#current = new Traffic();
    return this.#current;
  }

  constructor() {
    // A response from the top level is there for the handlers, whose calls cannot read its stream.
    if (this.#call === 0) beforeEnd(() => this.#untouched().forEach((it) => keep(it.content)));
  }

  /**
   * A promise, if the fetch has to wait for its turn. It has none if that rejects.
   * @param {AbortSignal} [signal]
   * @returns {Promise<void> | undefined}
   */
  enter(signal) {
    signal?.throwIfAborted();
    if (this.#inFlight < MAX_IN_FLIGHT) return void this.#inFlight++;
    return new Promise((resolve, reject) => {
      this.#waiting.add(resolve);
      signal?.addEventListener("abort", () => this.#waiting.delete(resolve) && reject(signal.reason));
    });
  }

  leave() {
    const [next] = this.#waiting;
    if (this.#inFlight <= MAX_IN_FLIGHT && this.#waiting.delete(next)) next();
    else this.#inFlight--;
  }

  /**
   * Counts the transfer of a body as a request in flight.
   * @type {<T>(transfer: Promise<T>) => Promise<T>}
   */
  during = (transfer) => {
    this.#inFlight++;
    return transfer.finally(() => this.leave());
  };

  /**
   * @param {Content} content
   * @param {number} length
   */
  hold(content, length) {
    this.#unread = [...this.#untouched(), { content, length }];
    if (this.#unread.length <= MAX_UNREAD) return;
    keep((this.#unread.find((it) => it.length <= SMALL_BYTES) ?? this.#unread[0]).content);
  }

  #untouched() {
    return this.#unread.filter(({ content }) => !content.bytes && !content.stream);
  }
}

/**
 * Reads a body into memory. Its failure is kept for whoever asks for it.
 * @param {Content} content
 */
function keep(content) {
  Promise.resolve(content.whole()).catch(() => {});
}

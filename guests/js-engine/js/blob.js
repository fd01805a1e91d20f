import { BYTES, concat, viewOf, web } from "./host.js";

const CHUNK_BYTES = 64 << 10;

export class Blob {
  #bytes;
  #type;

  /** @param {Iterable<any>} parts */
  constructor(parts = [], { type = "" } = {}) {
    const encode = (/** @type {unknown} */ part) => new web.TextEncoder().encode(String(part));
    this.#bytes = concat(Array.from(parts, (part) => viewOf(part) ?? part?.[BYTES] ?? encode(part)));
    this.#type = /^[ -~]*$/.test(type) ? String(type).toLowerCase() : "";
  }

  get [BYTES]() {
    return this.#bytes;
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  slice(start = 0, end = this.size, type = "") {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes() {
    return this.#bytes.slice();
  }

  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }

  async text() {
    return new web.TextDecoder().decode(this.#bytes);
  }

  stream() {
    let at = 0;
    return new web.ReadableStream({
      pull: (controller) => {
        if (at < this.size) controller.enqueue(this.#bytes.slice(at, (at += CHUNK_BYTES)));
        else controller.close();
      },
    });
  }

  get [Symbol.toStringTag]() {
    return "Blob";
  }
}

export class File extends Blob {
  /**
   * @param {Iterable<unknown>} parts
   * @param {unknown} name
   */
  constructor(parts, name, { type = "", lastModified = Date.now() } = {}) {
    super(parts, { type });
    this.name = String(name);
    this.lastModified = lastModified;
  }

  get [Symbol.toStringTag]() {
    return "File";
  }
}

/** @typedef {[name: unknown, value: unknown, fileName?: string]} Field */

/**
 * @param {Field} field
 * @returns {[string, string | File]}
 */
function entry([name, value, fileName]) {
  if (!(value instanceof Blob)) return [String(name), String(value)];
  const isReady = value instanceof File && fileName === undefined;
  return [String(name), isReady ? value : new File([value], fileName ?? "blob", { type: value.type })];
}

export class FormData {
  /** @type {[string, string | File][]} */
  #entries = [];

  /** @param {Field} field */
  append(...field) {
    this.#entries.push(entry(field));
  }

  /** @param {Field} field */
  set(...field) {
    const first = this.#entries.findIndex(([name]) => name === String(field[0]));
    this.delete(field[0]);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry(field));
  }

  /** @param {unknown} name */
  delete(name) {
    this.#entries = this.#entries.filter(([own]) => own !== String(name));
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#entries.filter(([own]) => own === String(name)).map(([, value]) => value);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {unknown} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {(value: string | File, name: string, form: this) => void} visit */
  forEach(visit, self = undefined) {
    for (const [name, value] of this.#entries) visit.call(self, value, name, this);
  }

  keys() {
    return this.#entries.map(([name]) => name).values();
  }

  values() {
    return this.#entries.map(([, value]) => value).values();
  }

  entries() {
    return this.#entries.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "FormData";
  }
}

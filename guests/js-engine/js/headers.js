const COOKIE = "set-cookie";

/** @param {unknown} name */
const key = (name) => String(name).toLowerCase();

export class Headers {
  /** @type {Map<string, string[]>} */
  #values = new Map();

  /** @param {Iterable<unknown[]> | Record<string, unknown> | null} [init] */
  constructor(init) {
    if (!init) return;
    for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) {
      this.append(name, value);
    }
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    this.#values.set(key(name), [...(this.#values.get(key(name)) ?? []), String(value).trim()]);
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    this.#values.set(key(name), [String(value).trim()]);
  }

  /** @param {unknown} name */
  get(name) {
    return this.#values.get(key(name))?.join(", ") ?? null;
  }

  getSetCookie() {
    return [...(this.#values.get(COOKIE) ?? [])];
  }

  /** @param {unknown} name */
  has(name) {
    return this.#values.has(key(name));
  }

  /** @param {unknown} name */
  delete(name) {
    this.#values.delete(key(name));
  }

  /** @param {(value: string, name: string, headers: this) => void} visit */
  forEach(visit, self = undefined) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  keys() {
    return Array.from(this, ([name]) => name).values();
  }

  values() {
    return Array.from(this, ([, value]) => value).values();
  }

  /** A cookie can hold a comma, so cookies alone are not joined. */
  entries() {
    const sorted = [...this.#values].sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted
      .flatMap(([name, values]) => (name === COOKIE ? values : [values.join(", ")]).map((value) => [name, value]))
      .values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "Headers";
  }
}

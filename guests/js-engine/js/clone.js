import { BYTES, tagOf } from "./host.js";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef];

/**
 * @param {unknown} value
 * @param {{ transfer?: ArrayBuffer[] }} [options]
 */
export function structuredClone(value, options) {
  const copy = clone(value, new Map());
  for (const buffer of options?.transfer ?? []) buffer.transfer(0);
  return copy;
}

/**
 * @param {any} value
 * @param {Map<unknown, unknown>} copies
 * @returns {any}
 */
function clone(value, copies) {
  const type = typeof value;
  if (type === "function" || type === "symbol" || UNCLONEABLE.some((it) => value instanceof it)) {
    throw new DOMException(`a ${tagOf(value) ?? type} could not be cloned`, "DataCloneError");
  }
  if (type !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);

  const inner = (/** @type {unknown} */ part) => clone(part, copies);
  const whole = cloneWhole(value, inner);
  const copy = whole ?? emptyLike(value);
  copies.set(value, copy);
  if (whole) return whole;
  if (value instanceof Map) for (const [key, item] of value) copy.set(inner(key), inner(item));
  else if (value instanceof Set) for (const item of value) copy.add(inner(item));
  else if (value instanceof Error) Object.assign(copy, "cause" in value && { cause: inner(value.cause) });
  else {
    for (const key of Object.keys(value)) {
      // Assigning to `__proto__` would change the copy's prototype.
      const property = { value: inner(value[key]), writable: true, enumerable: true, configurable: true };
      Object.defineProperty(copy, key, property);
    }
  }
  return copy;
}

/**
 * The copy of what cannot refer back to itself.
 * @param {any} value
 * @param {(part: unknown) => any} inner
 */
function cloneWhole(value, inner) {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) return new DataView(inner(value.buffer), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const length = /** @type {Uint8Array} */ (value).length;
    return new (Reflect.get(globalThis, tagOf(value)))(inner(value.buffer), value.byteOffset, length);
  }
  if ([Boolean, Number, String, BigInt].some((it) => value instanceof it)) return Object(value.valueOf());
  // Neither can be changed.
  return value[BYTES] || tagOf(value) === "CryptoKey" ? value : undefined;
}

/** @param {object} value */
function emptyLike(value) {
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (Array.isArray(value)) return new Array(value.length);
  if (!(value instanceof Error)) return {};
  const copy = new (ERRORS.find((it) => it.name === value.name) ?? Error)(value.message);
  copy.stack = value.stack;
  return copy;
}

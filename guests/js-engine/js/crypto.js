import { builtin } from "./host.js";

/** The standard's limit for one call. */
const MAX_BYTES = 65536;

export const crypto = {
  get subtle() {
    return builtin("subtle", "subtle.js");
  },

  /**
   * @template {ArrayBufferView} T
   * @param {T} array
   */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array)) throw new TypeError("getRandomValues takes a typed array");
    const { buffer, byteOffset, byteLength } = array;
    if (byteLength > MAX_BYTES) throw new RangeError(`getRandomValues fills ${MAX_BYTES} bytes at most`);
    new Uint8Array(buffer, byteOffset, byteLength).set(import.meta.randomBytes(byteLength));
    return array;
  },

  randomUUID() {
    const bytes = import.meta.randomBytes(16);
    // Version 4, variant 1.
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};

const { encodeUtf8, encodingName, decoder } = import.meta;

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encodeUtf8(text);
  }

  /**
   * @param {string} text
   * @param {Uint8Array} destination
   */
  encodeInto(text, destination) {
    const fitting = encodeUtf8(text).subarray(0, destination.length);
    const whole = fitting.subarray(0, completeLength(fitting));
    destination.set(whole);
    return { read: decoder("utf-8", false, true)(whole, true).length, written: whole.length };
  }
}

export class TextDecoder {
  /**
   * Set between the chunks of a stream.
   * @type {ReturnType<typeof decoder> | undefined}
   */
  #decode;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const encoding = encodingName(String(label));
    if (!encoding) throw new RangeError(`there is no encoding "${label}"`);
    this.encoding = encoding;
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {BufferSource} input */
  decode(input = new Uint8Array(), { stream = false } = {}) {
    const decode = this.#decode ?? decoder(this.encoding, this.fatal, this.ignoreBOM);
    this.#decode = stream ? decode : undefined;
    return decode(input, !stream);
  }
}

/**
 * The length of `bytes`, less a last character that is cut short.
 * @param {Uint8Array} bytes
 */
function completeLength(bytes) {
  for (let present = 1; present <= Math.min(3, bytes.length); present++) {
    // The leading ones of a character's first byte give its length; a later byte has just one.
    const length = Math.clz32(~(bytes[bytes.length - present] << 24));
    if (length !== 1) return length > present ? bytes.length - present : bytes.length;
  }
  return bytes.length;
}

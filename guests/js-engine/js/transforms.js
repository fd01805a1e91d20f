import { viewOf, web } from "./host.js";

/** Compressed bytes are taken this many at a time, since each can become a thousand. */
const PIECE_BYTES = 16 << 10;

/** A pair of streams, where `convert` yields the output for each chunk and then for the end. */
class Transform {
  /** @param {(chunk: any, isEnd: boolean) => Iterable<string | Uint8Array>} convert */
  constructor(convert) {
    /** @type {(chunk: unknown, controller: TransformStreamDefaultController, isEnd?: boolean) => void} */
    const transform = (chunk, controller, isEnd = false) => {
      for (const output of convert(chunk, isEnd)) if (output.length) controller.enqueue(output);
    };
    const flush = (/** @type {TransformStreamDefaultController} */ end) => transform(undefined, end, true);
    // With room for one chunk, a script can write its input and close before it reads.
    const { readable, writable } = new web.TransformStream({ transform, flush }, undefined, { highWaterMark: 1 });
    this.readable = readable;
    this.writable = writable;
  }
}

/**
 * @param {unknown} format
 * @param {boolean} compresses
 */
function codec(format, compresses) {
  const step = import.meta.codec(String(format), compresses);
  return function* (/** @type {unknown} */ chunk, /** @type {boolean} */ isEnd) {
    if (isEnd) return void (yield step());
    const bytes = viewOf(chunk);
    if (!bytes) throw new TypeError("a chunk must be an ArrayBuffer or a typed array");
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield step(bytes.subarray(at, at + PIECE_BYTES));
  };
}

export class CompressionStream extends Transform {
  /** @param {unknown} format */
  constructor(format) {
    super(codec(format, true));
  }
}

export class DecompressionStream extends Transform {
  /** @param {unknown} format */
  constructor(format) {
    super(codec(format, false));
  }
}

export class TextDecoderStream extends Transform {
  /** @param {ConstructorParameters<typeof TextDecoder>} args */
  constructor(...args) {
    const decoder = new web.TextDecoder(...args);
    super((chunk, isEnd) => [decoder.decode(chunk, { stream: !isEnd })]);
    this.encoding = decoder.encoding;
  }
}

export class TextEncoderStream extends Transform {
  encoding = "utf-8";

  constructor() {
    const encoder = new web.TextEncoder();
    let held = "";
    super((chunk, isEnd) => {
      const text = isEnd ? held : held + chunk;
      // The other half of a surrogate pair may be in the next chunk.
      held = !isEnd && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      return [encoder.encode(text.slice(0, text.length - held.length))];
    });
  }
}

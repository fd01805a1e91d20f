// Requests and streams of the host, and what the other libraries share.

export const { opensHttp, callNumber, beforeEnd, builtin } = import.meta;

/** A call that has its result waits this long for a request, a body or a write that it did not await. */
export const LINGER_MS = 10_000;

/**
 * The web's globals as they were before the script ran. Each is compiled on first use.
 * @type {typeof globalThis}
 */
export const web = new Proxy(/** @type {any} */ ({}), { get: (_, name) => builtin(String(name)) });

/** Where a Blob keeps its bytes. */
export const BYTES = Symbol("bytes");

/**
 * Tells a class without compiling its library.
 * @param {any} value
 */
export const tagOf = (value) => value?.[Symbol.toStringTag];

/**
 * A view on the bytes of a buffer or of another view.
 * @param {unknown} value
 * @returns {Bytes | undefined}
 */
export function viewOf(value) {
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (!ArrayBuffer.isView(value)) return undefined;
  return new Uint8Array(/** @type {ArrayBuffer} */ (value.buffer), value.byteOffset, value.byteLength);
}

/** @param {Uint8Array[]} pieces */
export function concat(pieces) {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  pieces.reduce((at, piece) => (whole.set(piece, at), at + piece.length), 0);
  return whole;
}

/**
 * Runs an operation beside the others.
 * @param {string} operation
 * @param {unknown[]} args
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export function request(operation, args, signal, lingerMs = 0) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    // A reply comes from the event loop, where no line of the script is on the stack.
    const { stack } = new Error();
    const abort = () => {
      import.meta.cancel(id);
      reject(signal?.reason);
    };
    /** @type {(settle: (value: any) => void) => (value: any) => void} */
    const end = (settle) => (value) => {
      signal?.removeEventListener("abort", abort);
      settle(value);
    };
    const fail = end((failure) => reject(Object.assign(failure, { stack })));
    const id = import.meta.start(operation, args, lingerMs, end(resolve), fail);
    signal?.addEventListener("abort", abort);
  });
}

/** @param {Handle} handle */
export function abort(handle) {
  return request("stream.abort", [handle]).catch(() => {});
}

/**
 * The host's streams that nothing has read or written yet.
 * @type {WeakMap<object, Handle>}
 */
const untouched = new WeakMap();

/**
 * Takes a stream's place, if the host could do all of the work on it.
 * @param {ReadableStream} stream
 */
export function takeHandle(stream) {
  const handle = stream.locked ? undefined : untouched.get(stream);
  if (handle) stream.getReader();
  return handle;
}

/**
 * @param {Handle} handle
 * @param {AbortSignal} [signal]
 * @param {<T>(transfer: Promise<T>) => Promise<T>} during is given a copy that the host makes
 * @returns {ReadableStream<Bytes>}
 */
export function readable(handle, signal, during = (transfer) => transfer) {
  const cancelled = new web.AbortController();
  /** @type {UnderlyingDefaultSource<Bytes>} */
  const source = {
    start(controller) {
      const stop = () => {
        controller.error(signal?.reason);
        source.cancel?.();
      };
      if (signal?.aborted) stop();
      signal?.addEventListener("abort", stop, { once: true });
    },
    async pull(controller) {
      untouched.delete(stream);
      const chunk = await request("stream.read", [handle], cancelled.signal);
      if (chunk) controller.enqueue(chunk);
      else controller.close();
    },
    cancel() {
      cancelled.abort();
      return abort(handle);
    },
  };
  const stream = new web.ReadableStream(source, { highWaterMark: 0 });
  const { pipeTo } = stream;
  untouched.set(stream, handle);
  return Object.assign(stream, {
    toJSON: () => handle,
    /**
     * Between two of the host's streams, the bytes need not come through the script.
     * @param {WritableStream} destination
     * @param {StreamPipeOptions} [options]
     */
    async pipeTo(destination, options) {
      const target = options || destination.locked ? undefined : untouched.get(destination);
      if (!target || !takeHandle(stream)) return pipeTo.call(stream, destination, options);
      const writer = destination.getWriter();
      const giveUp = async (/** @type {unknown} */ error) => {
        await writer.abort(error);
        throw error;
      };
      await during(request("stream.copy", [handle, target], signal).then(() => writer.close(), giveUp));
    },
  });
}

/** @param {Handle} handle */
export function writable(handle) {
  /** @type {WritableStream} */
  const stream = new web.WritableStream({
    write: (chunk) => request("stream.write", [handle, chunk], undefined, LINGER_MS),
    close: () => request("stream.close", [handle], undefined, LINGER_MS),
    abort: () => abort(handle),
  });
  const { getWriter } = stream;
  untouched.set(stream, handle);
  return Object.assign(stream, {
    toJSON: () => handle,
    getWriter() {
      untouched.delete(stream);
      return getWriter.call(stream);
    },
  });
}

/**
 * A reply of the host, with the web's streams in place of its handles.
 * @param {any} value
 * @returns {unknown}
 */
export function withStreams(value) {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  if ("$reader" in value) return readable(value);
  if ("$writer" in value) return writable(value);
  for (const key of Object.keys(value)) value[key] = withStreams(value[key]);
  return value;
}

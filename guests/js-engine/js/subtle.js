// Digests, HMAC, and the signatures that JSON Web Tokens use.

import { concat, viewOf } from "./host.js";

const native = import.meta;
/** Each hash, with the bits of its block. */
const HASHES = { "SHA-1": 512, "SHA-256": 512, "SHA-384": 1024, "SHA-512": 1024 };
/** Each algorithm, with its key type in a JWK. */
const ALGORITHMS = { HMAC: "oct", "RSASSA-PKCS1-v1_5": "RSA", "RSA-PSS": "RSA", ECDSA: "EC", Ed25519: "OKP" };
const RSA_FIELDS = ["n", "e", "d", "p", "q", "dp", "dq", "qi"];

/** @typedef {{ name: keyof typeof ALGORITHMS, hash?: { name: string }, namedCurve?: string }} KeyAlgorithm */

/**
 * The numbers of each key, as `src/web/keys.rs` has them.
 * @type {WeakMap<CryptoKey, Bytes[]>}
 */
const material = new WeakMap();

export class CryptoKey {
  /**
   * @param {KeyAlgorithm} algorithm
   * @param {boolean} extractable
   * @param {string[]} usages
   * @param {Bytes[]} parts
   */
  constructor(algorithm, extractable, usages, parts) {
    const isRsa = familyOf(algorithm) === "RSA";
    const isPrivate = parts.length > (isRsa ? 2 : 1);
    this.type = algorithm.name === "HMAC" ? "secret" : isPrivate ? "private" : "public";
    const bits = parts[0].length * 8;
    const modulus = { modulusLength: bits - (Math.clz32(parts[0][0]) - 24), publicExponent: parts[1]?.slice() };
    /** @type {KeyAlgorithm} */
    this.algorithm = { ...algorithm, ...(isRsa && modulus), ...(this.type === "secret" && { length: bits }) };
    this.extractable = Boolean(extractable);
    this.usages = [...usages];
    material.set(Object.freeze(this), parts);
  }

  get [Symbol.toStringTag]() {
    return "CryptoKey";
  }
}

/** @type {(name: string, message: string) => never} */
function fail(name, message) {
  throw new DOMException(message, name);
}

/**
 * @template {string} Name
 * @param {any} given a name in any letter case, or an object with one
 * @param {Record<Name, unknown>} known
 */
function choose(given, known) {
  const [wanted, names] = [String(given?.name ?? given), /** @type {Name[]} */ (Object.keys(known))];
  const name = names.find((it) => it.toUpperCase() === wanted.toUpperCase());
  return name ?? fail("NotSupportedError", `${wanted} is not one of ${names.join(", ")}`);
}

/**
 * @param {any} given
 * @returns {KeyAlgorithm}
 */
function keyAlgorithm(given) {
  const name = choose(given, ALGORITHMS);
  if (name === "ECDSA") return { name, namedCurve: choose(given.namedCurve, { "P-256": 0, "P-384": 0, "P-521": 0 }) };
  return name === "Ed25519" ? { name } : { name, hash: { name: choose(given.hash, HASHES) } };
}

/** @param {KeyAlgorithm} algorithm */
const familyOf = ({ name, namedCurve }) => namedCurve ?? (ALGORITHMS[name] === "RSA" ? "RSA" : name);

/** @param {any} text */
const fromBase64 = (text) => Uint8Array.fromBase64(text, { alphabet: "base64url" });

/** @param {Bytes} bytes */
const toBase64 = (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true });

/**
 * @param {Record<string, unknown>} jwk
 * @param {KeyAlgorithm} algorithm
 */
function fromJwk(jwk, { name, namedCurve }) {
  const kty = ALGORITHMS[name];
  if (jwk.kty !== kty || (kty === "EC" && jwk.crv !== namedCurve) || (kty === "OKP" && jwk.crv !== name)) {
    throw new TypeError(`the JWK is not for ${namedCurve ?? name}`);
  }
  const read = (/** @type {string[]} */ names) => names.filter((it) => jwk[it]).map((it) => fromBase64(jwk[it]));
  if (kty === "EC") return [concat([Uint8Array.of(4), ...read(["x", "y"])]), ...read(["d"])];
  return read({ oct: ["k"], RSA: RSA_FIELDS }[kty] ?? ["x", "d"]);
}

/**
 * @param {CryptoKey} key
 * @param {Bytes[]} parts
 */
function toJwk({ algorithm: { name, namedCurve }, usages }, parts) {
  const kty = ALGORITHMS[name];
  const [point, half] = [parts[0].subarray(1), parts[0].length >> 1];
  const values = kty === "EC" ? [point.subarray(0, half), point.subarray(half), ...parts.slice(1)] : parts;
  const names = { oct: ["k"], RSA: RSA_FIELDS, EC: ["x", "y", "d"] }[kty] ?? ["x", "d"];
  const fields = Object.fromEntries(values.map((value, index) => [names[index], toBase64(value)]));
  const curve = (kty === "EC" || kty === "OKP") && { crv: namedCurve ?? name };
  return { kty, ...curve, ...fields, key_ops: [...usages], ext: true };
}

/**
 * The key's numbers, and how to sign with them.
 * @param {any} algorithm
 * @param {CryptoKey} key
 * @param {"sign" | "verify"} usage
 */
function prepare(algorithm, key, usage) {
  const [name, parts] = [choose(algorithm, ALGORITHMS), material.get(key)];
  if (!parts) throw new TypeError("the key is not a CryptoKey");
  if (name !== key.algorithm.name || !key.usages.includes(usage)) {
    fail("InvalidAccessError", `the key is not one to ${usage} with ${name}`);
  }
  const hash = name === "ECDSA" ? choose(algorithm.hash, HASHES) : (key.algorithm.hash?.name ?? "");
  const scheme = { hash, saltLength: name === "RSA-PSS" ? Number(algorithm.saltLength) : undefined };
  return { family: familyOf(key.algorithm), parts, scheme };
}

export const subtle = {
  /**
   * Beyond the standard, `data` can be a stream, so that it need not fit in memory.
   * @param {unknown} algorithm
   * @param {any} data
   */
  async digest(algorithm, data) {
    const hash = native.hasher(choose(algorithm, HASHES));
    if (data?.[Symbol.asyncIterator]) for await (const chunk of data) hash(chunk);
    else hash(data);
    return hash().buffer;
  },

  /** @type {(format: string, data: any, algorithm: unknown, extractable: boolean, usages: string[]) => Promise<CryptoKey>} */
  async importKey(format, data, given, extractable, usages) {
    const algorithm = keyAlgorithm(given);
    const family = familyOf(algorithm);
    let parts;
    try {
      if (format === "jwk") parts = fromJwk(data, algorithm);
      else if (format === "raw") parts = [viewOf(data)?.slice() ?? fail("DataError", "it is not bytes")];
      else parts = native.decodeKey(family, data, choose(format, { pkcs8: 0, spki: 0 }) === "pkcs8");
      if (!parts[0]?.length) fail("DataError", "it is empty");
      if (family !== "HMAC") native.encodeKey(family, parts);
    } catch (error) {
      fail("DataError", `cannot import the key: ${/** @type {Error} */ (error).message}`);
    }
    return new CryptoKey(algorithm, extractable, usages, parts);
  },

  /** @type {(format: string, key: CryptoKey) => Promise<ArrayBuffer | object>} */
  async exportKey(format, key) {
    const parts = material.get(key);
    if (!parts || !key.extractable) fail("InvalidAccessError", "the key is not extractable");
    if (format === "jwk") return toJwk(key, parts);
    if (format === "raw" && parts.length === 1) return parts[0].slice().buffer;
    if (format !== { private: "pkcs8", public: "spki" }[key.type]) {
      fail("InvalidAccessError", `a ${key.type} key has no ${format} form`);
    }
    return native.encodeKey(familyOf(key.algorithm), parts).buffer;
  },

  /** @type {(algorithm: any, extractable: boolean, usages: string[]) => Promise<object>} */
  async generateKey(given, extractable, usages) {
    const algorithm = keyAlgorithm(given);
    const family = familyOf(algorithm);
    if (family === "HMAC") {
      const bits = given.length ?? HASHES[choose(given.hash, HASHES)];
      return new CryptoKey(algorithm, extractable, usages, [native.randomBytes(bits >> 3)]);
    }
    if (family === "RSA" && [...given.publicExponent].reduce((sum, byte) => sum * 256 + byte) !== 65537) {
      fail("NotSupportedError", "the publicExponent must be 65537");
    }
    const parts = native.generateKey(family, given.modulusLength ?? 0);
    const only = (/** @type {string} */ usage) => usages.filter((it) => it === usage);
    return {
      privateKey: new CryptoKey(algorithm, extractable, only("sign"), parts),
      publicKey: new CryptoKey(algorithm, true, only("verify"), parts.slice(0, family === "RSA" ? 2 : 1)),
    };
  },

  /** @type {(algorithm: unknown, key: CryptoKey, data: BufferSource) => Promise<ArrayBuffer>} */
  async sign(algorithm, key, data) {
    const { family, parts, scheme } = prepare(algorithm, key, "sign");
    if (family === "HMAC") return native.hmac(scheme.hash, parts[0], data).buffer;
    return native.sign(family, parts, scheme, data).buffer;
  },

  /** @type {(algorithm: unknown, key: CryptoKey, signature: BufferSource, data: BufferSource) => Promise<boolean>} */
  async verify(algorithm, key, signature, data) {
    const { family, parts, scheme } = prepare(algorithm, key, "verify");
    if (family !== "HMAC") return native.verify(family, parts, scheme, data, signature);
    const [right, given] = [native.hmac(scheme.hash, parts[0], data), viewOf(signature)];
    // Every byte is compared, so the time says nothing of where they differ.
    return right.length === given?.length && right.reduce((bits, byte, at) => bits | (byte ^ given[at]), 0) === 0;
  },
};

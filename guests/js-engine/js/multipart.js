// A FormData as a body, and back.

import { BYTES, concat, web } from "./host.js";

const encoder = new web.TextEncoder();

/** @param {string} text */
const withCrlf = (text) => text.replace(/\r\n?|\n/g, "\r\n");

/** @param {string} name */
const escape = (name) => name.replace(/["\r\n]/g, encodeURIComponent);

/** @param {string} name */
const unescape = (name) => name.replace(/%(22|0D|0A)/gi, decodeURIComponent);

/** @param {Iterable<[string, any]>} form */
export function encodeForm(form) {
  const boundary = `----menshen-${web.crypto.randomUUID()}`;
  const pieces = [];
  for (const [name, value] of form) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name="${escape(withCrlf(name))}"`;
    if (typeof value === "string") {
      pieces.push(encoder.encode(`${head}\r\n\r\n${withCrlf(value)}\r\n`));
    } else {
      const type = value.type || "application/octet-stream";
      const file = `; filename="${escape(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`;
      pieces.push(encoder.encode(head + file), value[BYTES], encoder.encode("\r\n"));
    }
  }
  pieces.push(encoder.encode(`--${boundary}--\r\n`));
  return { bytes: concat(pieces), type: `multipart/form-data; boundary=${boundary}` };
}

/**
 * @param {Bytes} bytes
 * @param {string} type
 */
export function decodeForm(bytes, type) {
  const [form, decoder] = [new web.FormData(), new web.TextDecoder()];
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    for (const [name, value] of new web.URLSearchParams(decoder.decode(bytes))) form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data.*;\s*boundary="?([^";]+)/i.exec(type)?.[1];
  if (!boundary) throw new TypeError(`a body of type "${type}" is not a form`);

  // One character for each byte, so that a place in the text is a place in the bytes.
  const text = new web.TextDecoder("latin1").decode(bytes);
  const delimiter = `--${boundary}`;
  for (let at = text.indexOf(delimiter); !text.startsWith("--", at + delimiter.length); ) {
    const start = text.indexOf("\r\n\r\n", at);
    const end = text.indexOf(`\r\n${delimiter}`, start);
    const head = decoder.decode(bytes.subarray(at, start));
    const name = /; name="([^"]*)"/i.exec(head)?.[1];
    if (Math.min(at, start, end) < 0 || name === undefined) throw new TypeError("the form is damaged");
    const [fileName, contents] = [/; filename="([^"]*)"/i.exec(head)?.[1], bytes.subarray(start + 4, end)];
    const options = { type: /^content-type:\s*(.*)/im.exec(head)?.[1] };
    const file = fileName === undefined ? undefined : new web.File([contents], unescape(fileName), options);
    form.append(unescape(name), file ?? decoder.decode(contents));
    at = end + 2;
  }
  return form;
}

// Real libraries, as npm installs them. Each tool returns what Node returns for the same calls.
import * as jose from "jose";
import ky from "ky";
import { DateTime } from "luxon";
import { marked } from "marked";

import JSZip from "./jszip.js";

const tool = (name, run) => menshen.tool({ name, run });

tool("ky", async ({ url }) => {
  const echo = await ky.post(`${url}/echo`, { json: { word: "门" } }).json();
  const missing = await ky(`${url}/missing`, { retry: 0 }).catch((error) => error.response.status);
  return [echo.word, missing];
});

tool("jose", async ({ signed }) => {
  const results = [];
  for (const { alg, spki, pkcs8, token } of signed) {
    const { payload } = await jose.jwtVerify(token, await jose.importSPKI(spki, alg));
    const key = await jose.importPKCS8(pkcs8, alg);
    results.push(await new jose.SignJWT(payload).setProtectedHeader({ alg }).sign(key));
  }
  return results;
});

tool("luxon", () => {
  const noon = DateTime.fromISO("2024-03-30T12:00", { zone: "Europe/Oslo" }).plus({ days: 1 });
  return [noon.toISO(), noon.toFormat("cccc d LLLL"), noon.toLocaleString(DateTime.DATE_MED)];
});

tool("jszip", async () => {
  const zip = new JSZip().file("a.txt", "门".repeat(1000));
  const packed = await zip.generateAsync({ type: "uint8array", compression: "DEFLATE" });
  return (await (await JSZip.loadAsync(packed)).file("a.txt").async("string")).length;
});

tool("marked", () => marked.parse("# A *heading*\n\nSome text, and [a link](https://a.test).\n\n".repeat(2300)).length);

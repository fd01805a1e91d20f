// With no argument, writes tokens that Node has signed. With one, verifies those of the plugin.
import * as jose from "jose";
import { readFileSync, writeFileSync } from "node:fs";
import { argv } from "node:process";

if (argv[2]) {
  const { signed } = JSON.parse(readFileSync("signed.json", "utf8"));
  const tokens = JSON.parse(argv[2]);
  for (const [index, { alg, spki }] of signed.entries()) {
    const { payload } = await jose.jwtVerify(tokens[index], await jose.importSPKI(spki, alg));
    console.log(payload.sub);
  }
} else {
  const sign = async (alg) => {
    const { publicKey, privateKey } = await jose.generateKeyPair(alg, { extractable: true });
    const token = await new jose.SignJWT({ sub: alg }).setProtectedHeader({ alg }).sign(privateKey);
    return { alg, token, spki: await jose.exportSPKI(publicKey), pkcs8: await jose.exportPKCS8(privateKey) };
  };
  const signed = await Promise.all(["RS256", "PS384", "ES256", "ES384", "ES512", "EdDSA"].map(sign));
  writeFileSync("signed.json", JSON.stringify({ signed }));
}

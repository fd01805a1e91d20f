import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/target/", ".tools/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.worker, menshen: "readonly" } },
    rules: {
      // The engine defines the web's globals.
      "no-redeclare": ["error", { builtinGlobals: false }],
      // A hook is a global function that only the host calls.
      "no-unused-vars": ["error", { varsIgnorePattern: "^(on|before)[A-Z]" }],
    },
  },
  { files: ["crates/testkit/fixtures/server/**", "guests/node/**"], languageOptions: { globals: globals.node } },
    // These run in Node, and hand functions to a browser.
  { files: ["crates/console/web/**/*.mjs", "bench/console/*"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["plugins/launcher/*/page/*"], languageOptions: { globals: { ...globals.browser, starcloud: "readonly" } } },
  ...typescript.config({ files: ["crates/console/web/src/**/*.{ts,tsx}", "crates/cli/**/*.ts"], extends: [typescript.configs.recommended] }),
  ...typescript.config({
    files: ["guests/**/*.ts"],
    extends: [typescript.configs.recommended],
    // Node's functions take arguments of any shape, and sort them out as they run.
    rules: { "@typescript-eslint/no-explicit-any": "off" },
  }),
];

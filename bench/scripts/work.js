// The same work for Menshen, native QuickJS and Node: three real parsers and a numeric loop.
import { csvParseRows } from "d3-dsv";
import { load } from "js-yaml";
import { marked } from "marked";

/** @type {(count: number, piece: (index: number) => string) => string} */
const repeat = (count, piece) => Array.from({ length: count }, (_, index) => piece(index)).join("");

/** @param {number} index */
const section = (index) =>
  `## Part ${index}\n\nSome *light* and **bold** text, with \`code\` and [a link](https://example.com/${index}).\n` +
  `It goes on for another line, as prose does.\n\n- one\n- two\n\n> A quote.\n\n\`\`\`js\nlet a = ${index};\n\`\`\`\n\n`;

/** @param {number} index */
const service = (index) =>
  `service-${index}:\n  image: "app:1.${index}"\n  ports: [80, 443]\n  env:\n    - name: MODE\n      value: fast\n  ready: true\n`;

/** @param {number} index */
const row = (index) => `${index},"Name, ${index}",${index / 7},2024-01-01,"a ""quoted"" word",plain text\n`;

/** @param {number} steps */
function orbit(steps) {
  let [x, y, hash] = [0.1, 0.2, 0];
  for (let step = 0; step < steps; step++) {
    const next = 1 - 1.4 * x * x + y;
    y = 0.3 * x;
    x = next;
    hash = (hash * 31 + (step & 255)) & 0xffffff;
  }
  return hash;
}

/** @type {Record<string, [(scale: number) => any, (input: any) => number]>} */
const WORK = {
  Markdown: [(scale) => repeat(60 * scale, section), (text) => String(marked.parse(text)).length],
  YAML: [(scale) => repeat(400 * scale, service), (text) => Object.keys(load(text)).length],
  CSV: [(scale) => repeat(4000 * scale, row), (text) => csvParseRows(text).length],
  Numbers: [(scale) => 500_000 * scale, orbit],
};

/**
 * Returns the milliseconds that the work took, and a figure by which to compare its result.
 * @param {{ name: string, scale: number }} job
 */
export function measure({ name, scale }) {
  const [prepare, work] = WORK[name];
  const [input, start] = [prepare(scale), performance.now()];
  const result = work(input);
  return `${performance.now() - start} ${result}`;
}

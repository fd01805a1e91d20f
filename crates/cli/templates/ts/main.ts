// {{name}}: a Menshen plugin.

menshen.tool({
  name: "greet",
  description: "Greet someone by name",
  parameters: { type: "object", properties: { name: { type: "string" } } },
  run({ name = "world" }: { name?: string }) {
    return `Hello, ${name}!`;
  },
});

menshen.tool({
  name: "lines",
  description: "Count the lines of a file",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  run({ path }: { path: string }, ctx) {
    return ctx.fs.read(path).match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
  },
});

menshen.command({
  name: "hello",
  description: "Say hello",
  run: (args) => `Hello, ${args || "world"}!`,
});

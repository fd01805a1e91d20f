menshen.tool({
  name: "download",
  run: async ({ url }, ctx) => (await fetch(url)).body.pipeTo(ctx.fs.writeStream("out/file")),
});

menshen.tool({
  name: "pieces",
  async run({ url }, ctx) {
    const file = ctx.fs.writeStream("out/file").getWriter();
    for await (const piece of (await fetch(url)).body) await file.write(piece);
    await file.close();
  },
});

menshen.tool({
  name: "together",
  async run({ url, count }) {
    const start = performance.now();
    await Promise.all(Array.from({ length: count }, async () => (await fetch(url)).text()));
    return performance.now() - start;
  },
});

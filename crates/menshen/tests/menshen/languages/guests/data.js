// The steps that `data_cases.rs` has each SDK take.
const { fs, progress } = menshen.ctx;
const post = async (url, body) => (await fetch(url, { method: "POST", body })).text();
/** With this in between, each piece comes through the script. */
const pieces = (path) => fs.readStream(path).pipeThrough(new TransformStream());

const steps = {
  copy: (source, target) => fs.write(target, fs.readBytes(source)),
  append: (source, target) => fs.append(target, fs.readBytes(source)),
  mkdir: (_, target) => fs.mkdir(target),
  rename: (source, target) => fs.rename(source, target),
  pieces: (source, target) => pieces(source).pipeTo(fs.writeStream(target)),
  unclosed: (_, target) => fs.writeStream(target).getWriter().write("half"),
  download: async (source, target) => (await fetch(source)).body.pipeTo(fs.writeStream(target)),
  post: (source, target) => post(target, fs.readBytes(source)),
  upload: (source, target) => post(target, pieces(source)),
  cookies: async (source) => (await fetch(source)).headers.getSetCookie().join("|"),
  together: async (...urls) => (await Promise.all(urls.map(async (url) => (await fetch(url)).text()))).join(""),
  misfit: () => 7,
};

menshen.tool({
  name: "data",
  title: "Data",
  annotations: { readOnlyHint: false },
  outputSchema: { type: "object", properties: { said: { type: "string" } }, required: ["said"] },
  async run({ step, source, target }) {
    if (step !== "image") return { said: (await steps[step](source, target)) ?? "" };
    progress(1, 2, "halfway");
    const image = { type: "image", data: fs.readBytes(source), mimeType: "image/png" };
    return menshen.result({ content: [image], structuredContent: { said: "" } });
  },
});

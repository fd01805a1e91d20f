"""The steps that `data_cases.rs` has each SDK take."""

import shutil

import menshen
from menshen import fs, http


def pieces(source, target):
    with fs.read_stream(source) as reader, fs.write_stream(target) as writer:
        shutil.copyfileobj(reader, writer)


def unclosed(_, target):
    writer = fs.write_stream(target)
    writer.write("half")
    writer.flush()


def download(url, target):
    with http.open(url).body as body, fs.write_stream(target) as writer:
        body.copy_to(writer)


def post(source, url):
    return http.open(url, method="POST", body=fs.read_bytes(source)).body.read().decode()


def upload(source, url):
    reader, writer = menshen.pipe()
    sent = http.start_open(url, method="POST", body=reader)
    with writer:
        for chunk in fs.read_stream(source).chunks():
            writer.write(chunk)
    return sent.wait().body.read().decode()


def cookies(url, _):
    return "|".join(value for name, value in http.open(url).headers if name == "set-cookie")


def together(*urls):
    started = [http.start(url) for url in urls]
    return "".join(request.wait().body for request in started)


STEPS = {
    "copy": lambda source, target: fs.write(target, fs.read_bytes(source)),
    "append": lambda source, target: fs.append(target, fs.read_bytes(source)),
    "mkdir": lambda _, target: fs.mkdir(target),
    "rename": fs.rename,
    "misfit": lambda *_: 7,
} | {step.__name__: step for step in (pieces, unclosed, download, post, upload, cookies, together)}

SAID = {"type": "object", "properties": {"said": {"type": "string"}}, "required": ["said"]}


@menshen.tool(title="Data", annotations={"readOnlyHint": False}, output_schema=SAID)
def data(step: str, source: str, target: str) -> object:
    if step != "image":
        return {"said": STEPS[step](source, target) or ""}
    menshen.progress(1, 2, "halfway")
    image = {"type": "image", "data": fs.read_bytes(source), "mimeType": "image/png"}
    return menshen.ToolResult([image], {"said": ""})

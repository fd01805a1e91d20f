"""A TypeScript plugin with an npm dependency, loose and as a package, and real npm libraries."""

import base64
import gzip
import hashlib
import io
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from PIL import Image

SECRET = "tok_0123456789abcdef"
PICTURE = Image.radial_gradient("L")
PNG = io.BytesIO()
PICTURE.save(PNG, "PNG")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        key = f"key: {self.headers.get('X-Key')}".encode()
        body = {"/picture.png": PNG.getvalue(), "/key": key}.get(self.path)
        self.answer(200 if body else 404, body or b"")

    def do_POST(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.answer(200, self.rfile.read(int(self.headers["Content-Length"])))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return self.answer(200, body)

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(body))

    def log_message(self, *_):
        pass


def run(*command, **options):
    options = {"check": True, "stdout": subprocess.PIPE, "text": True} | options
    return subprocess.run(command, **options).stdout.strip()  # noqa: PLW1510


def libraries(url):
    def call(tool, arguments="{}"):
        grant = "network:host=127.0.0.1"
        return run("menshen", "call", "--plugin", "libraries.js", "--allow", grant, tool, arguments)

    assert call("ky", json.dumps({"url": url})) == '["门",404]'
    assert call("jszip") == "1000"
    assert call("marked") == str(87 * 2300), call("marked")
    dates = ["2024-03-31T12:00:00.000+02:00", "Sunday 31 March", "Mar 31, 2024"]
    assert json.loads(call("luxon")) == dates, call("luxon")
    run("node", "jose.mjs")
    verified = run("node", "jose.mjs", call("jose", Path("signed.json").read_text()))
    assert verified.split() == ["RS256", "PS384", "ES256", "ES384", "ES512", "EdDSA"]


async def picture(url, *arguments):
    """Returns what the plugin saw of the server's echo."""
    env = {name: environ[name] for name in ("MENSHEN_HOME", "MENSHEN_CACHE_DIR")}
    server = StdioServerParameters(command="menshen", args=["mcp", *arguments], env=env)
    for mode in ("auto", "legacy"):
        reports = []

        async def heard(*report, reports=reports):
            reports.append(report)

        async with Client(server, mode=mode) as client:
            result = await client.call_tool("picture", {"url": url}, progress_callback=heard)
        assert not result.is_error, result
        image = Image.open(io.BytesIO(base64.b64decode(result.content[0].data)))
        assert image.tobytes() == PICTURE.tobytes()
        assert reports == [(1, 2, "downloaded")], reports
    saved = Path(result.structured_content["file"])
    assert saved.read_bytes() == PNG.getvalue()
    return saved.name, bytes.fromhex(result.structured_content["echo"]).decode()


def install():
    grants = ["network:host=127.0.0.1", "fs:write(path=out)"]
    manifest = {"id": "check.picture", "name": "Picture", "version": "1", "author": "Checks"}
    manifest |= {"apiVersion": "2.1", "permissions": grants, "settings": [{"name": "file"}]}
    manifest["secrets"] = [{"env": "PICTURE_KEY", "host": "127.0.0.1", "header": "X-Key"}]
    shutil.copytree("node_modules/ky", "package/node_modules/ky")
    shutil.copy("picture.ts", "package/main.ts")
    Path("package/manifest.json").write_text(json.dumps(manifest))
    archive = run("menshen", "plugin", "pack", "package")
    shutil.rmtree("package")
    run("menshen", "plugin", "install", "--yes", archive)
    run("menshen", "plugin", "approve", "check.picture", "network:host")
    run("menshen", "secret", "set", "PICTURE_KEY", input=SECRET)
    inputs = ["--secret", "PICTURE_KEY", "--set", "file=chosen.png"]
    run("menshen", "plugin", "configure", "check.picture", *inputs)


def hash_a_gibibyte():
    large = Path("../elsewhere/large").resolve()
    large.parent.mkdir()
    with large.open("wb") as file:
        file.write(PNG.getvalue())
        file.truncate(1 << 30)
    Path("hash.js").write_text("""
        menshen.tool({ name: "hash", async run({ path }, ctx) {
          return new Uint8Array(await crypto.subtle.digest("SHA-256", ctx.fs.readStream(path))).toHex();
        } });
    """)
    flags = ["--plugin", "hash.js", "--allow", f"fs:read(path={large.parent})"]
    flags += ["--limit", "memory_mb=64", "--limit", "timeout_ms=600000"]
    digest = run("menshen", "call", *flags, "hash", json.dumps({"path": str(large)}))
    with large.open("rb") as file:
        assert digest == hashlib.file_digest(file, "sha256").hexdigest()


async def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    libraries(url)
    grants = ["--allow", "network:host=127.0.0.1", "--allow", "fs:write(path=out)"]
    assert await picture(url, "--plugin", "picture.ts", *grants) == ("picture.png", "key: None")
    install()
    assert await picture(url) == ("chosen.png", "key: " + "*" * len(SECRET))
    hash_a_gibibyte()


anyio.run(main)

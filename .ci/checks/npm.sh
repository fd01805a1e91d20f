#!/usr/bin/env bash
# Runs real npm libraries, and a TypeScript plugin from its source to an image in an MCP client.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD

tools=$root/.tools/mcp
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check mcp==2.4.1 pillow==13.0.0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH=$root/target/debug:$PATH MENSHEN_HOME=$scratch/home MENSHEN_CACHE_DIR=$root/target/debug/test-cache
cp -r .ci/checks/npm "$scratch/workspace"
cd "$scratch/workspace"
npm install --silent --prefix . esbuild@0.28.2 jose@6.3.1 jszip@3.10.2 ky@2.2.0 luxon@3.7.2 marked@18.4.4
# It is CommonJS.
npx esbuild --bundle --format=esm --log-level=error --outfile=jszip.js jszip
"$tools/bin/python" -B check.py

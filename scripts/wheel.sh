#!/bin/bash
# Builds dist/: the sdist and, from it, a wheel that carries the shared libraries it needs and their
# licences. The licences are Debian's copyright files, so this needs Debian or its kin.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install --quiet build auditwheel patchelf wheel

python -m build --outdir "$work/plain"
auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl

licences=$(echo "$work"/unpacked/*/*.dist-info)/licenses
# Random123 is only headers, so its code is inside latens' own binaries.
packages=(librandom123-dev)
for library in "$work"/unpacked/*/latens.libs/*; do
    # auditwheel renames libpopt.so.0.0.2 to libpopt-1a2b3c4d.so.0.0.2
    name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
    packages+=("$(dpkg --search "*/$name" | head -1 | cut -d: -f1)")
done
for package in "${packages[@]}"; do
    cp "/usr/share/doc/$package/copyright" "$licences/$package.txt"
done

mkdir -p dist
wheel pack --dest-dir dist "$work"/unpacked/*
cp "$work"/plain/*.tar.gz dist

#!/bin/bash
# Usage: prepare.sh build|python|test|sanitize|aarch64|lint...
# Finds what the named jobs lack. Installs it on Debian and its kin, and elsewhere names it.
set -euo pipefail

packages=()
names=()

program() { command -v "$1"; }
library() { pkg-config --exists "$1"; }
header() { echo "#include <$1>" | ${CC:-cc} ${CFLAGS:-} -E -x c -; }
python_has() { python3 -c "import sys, os, sysconfig; assert sys.version_info >= (3, 11); $1"; }
sanitizers() {
    echo 'int main(void) { return 0; }' | clang -fsanitize=address,undefined -x c - -o /dev/null
}

# need DEBIAN_PACKAGE NAME CHECK...
need() {
    if ! "${@:3}" >/dev/null 2>&1; then
        packages+=("$1")
        names+=("$2")
    fi
}

find_missing() {
    case $1 in
    build)
        need build-essential "gcc or clang" header stdio.h
        need cmake "CMake 3.21 or later" program cmake
        need ninja-build Ninja program ninja
        need pkg-config pkg-config program pkg-config
        need libsleef-dev SLEEF library sleef
        need libjansson-dev Jansson library jansson
        need libexpat1-dev Expat library expat
        need zlib1g-dev zlib library zlib
        need libutf8proc-dev utf8proc library libutf8proc
        need libpopt-dev popt library popt
        need libcmocka-dev cmocka library cmocka
        need librandom123-dev Random123 header Random123/philox.h
        ;;
    python)
        need python3-venv "Python 3.11 or later, with venv" python_has 'import ensurepip'
        need python3-dev "Python's C headers" \
            python_has 'os.stat(sysconfig.get_path("include") + "/Python.h")'
        ;;
    test)
        need locales "the C library's locale sources" test -f /usr/share/i18n/locales/tr_TR
        ;;
    sanitize)
        need clang clang program clang
        need python3 "Python 3" program python3
        need libclang-rt-dev "clang's sanitizer libraries" sanitizers
        ;;
    aarch64)
        need gcc-aarch64-linux-gnu "gcc for 64-bit Arm" program aarch64-linux-gnu-gcc
        need qemu-user QEMU program qemu-aarch64
        need mmdebstrap mmdebstrap program mmdebstrap
        ;;
    lint)
        need clang-format clang-format program clang-format
        need clang-tidy clang-tidy program clang-tidy
        ;;
    *)
        echo "prepare.sh: there is no job \"$1\"" >&2
        exit 2
        ;;
    esac
}

give_up() {
    echo "latens needs the following; $1:" >&2
    for i in "${!names[@]}"; do
        echo "  ${names[i]} (Debian's ${packages[i]})" >&2
    done
    exit 1
}

for job; do find_missing "$job"; done
[ ${#packages[@]} -gt 0 ] || exit 0

[ -f /etc/debian_version ] || give_up "install them, with their headers, and try again"
as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" != 0 ]; then
    program sudo >/dev/null || give_up "install them as root, and try again"
    as_root=(sudo "${as_root[@]}")
fi
echo "Installing ${packages[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}"

packages=()
names=()
for job; do find_missing "$job"; done
[ ${#packages[@]} -eq 0 ] || give_up "this system's packages do not provide them"

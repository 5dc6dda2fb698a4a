"""The layering of the C code, read from its #include lines."""

import re
from collections import Counter

from support import ROOT

# Each folder of src/ may include itself and those before it.
LAYERS = [
    "base",
    "simd",
    "numeric",
    "data",
    "run",
    "dist",
    "chain",
    "bayes",
    "hmm",
    "lang",
    "ssm",
    "graph",
    "crf",
    "formats",
    "plot",
]
# The driver's header needs only base, and the optimisers of numeric/ run under it.
DRIVER = "run/driver.h"
# The command shares the library's plumbing, and reaches every model through the public header.
OPEN_TO_THE_COMMAND = {"base", "simd", "data", "formats"}


def includes(folder):
    """Pairs of a file, relative to `folder`, and a header that it includes."""
    return [
        (path.relative_to(ROOT / folder), header)
        for path in sorted((ROOT / folder).rglob("*.[ch]"))
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
    ]


def layer(header):
    """The folder of src/ that a header is in, or None."""
    if header == DRIVER:
        return "base"
    return header.split("/")[0] if (ROOT / "src" / header).exists() else None


def test_every_folder_has_a_place():
    assert {path.name for path in (ROOT / "src").iterdir()} <= set(LAYERS)
    assert any(layer(header) == "base" for _, header in includes("src"))


def test_a_folder_includes_only_those_before_it():
    assert not [
        f"{path} includes {header}"
        for path, header in includes("src")
        if ".." in header
        or (layer(header) and LAYERS.index(layer(header)) > LAYERS.index(path.parts[0]))
    ]


def test_the_driver_needs_only_base():
    used = {layer(header) for path, header in includes("src/run") if path.name == "driver.h"}
    assert used - {None} == {"base"}


def test_intrinsics_stay_in_simd():
    assert not [
        f"{path} includes {header}"
        for path, header in includes("src")
        if re.search(r"intrin\.h|arm_neon\.h", header) and path.parts[0] != "simd"
    ]


def test_public_headers_and_the_python_binding_see_no_internals():
    assert not [pair for pair in includes("include") + includes("python") if layer(pair[1])]


def test_the_command_sees_only_the_plumbing():
    assert not [
        f"{path} includes {header}"
        for path, header in includes("cli")
        if layer(header) not in {None, *OPEN_TO_THE_COMMAND}
    ]


def test_no_two_headers_give_a_type_the_same_name():
    texts = "".join(path.read_text() for path in (ROOT / "src").rglob("*.h"))
    counts = Counter(re.findall(r"^} (\w+);", texts, re.MULTILINE))
    assert counts["lt_arena"] == 1
    assert not [name for name, count in counts.items() if count > 1]

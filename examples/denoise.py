"""Denoise two generated pictures: one in black and white, by a cut, and one in greys.

    python examples/denoise.py [denoised.png]

Prints the first before and after. The file shows both: the truth, before, and after.
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

from latens import graph

HEIGHT, WIDTH = 192, 288


def draw(n_greys):
    """Return a ring, a disc, a bar and a wedge, each in its own grey."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    radius = np.hypot(y - 80, x - 85)
    shapes = [
        (radius > 38) & (radius < 64),
        radius < 18,
        (abs(y - 170) < 10) & (abs(x - 144) < 120),
        (y < 140) & (abs(x - 220) < (y - 16) * 0.4),
    ]
    picture = np.zeros((HEIGHT, WIDTH), int)
    for number, shape in enumerate(shapes):
        picture[shape] = 1 + number % (n_greys - 1)
    return picture


def denoise(seen, n_greys, noise, method):
    """Return the most probable picture, if neighbours tend to be equal and the noise is normal."""
    nodes = -0.5 * ((seen[..., None] - np.arange(n_greys)) / noise) ** 2
    found = graph.grid(nodes, 1.2 * np.eye(n_greys), log=True).decode(method=method)
    return found.states.reshape(seen.shape), found


def as_text(picture):
    return ["".join(" #"[cell] for cell in row) for row in picture[6::12, 4::8]]


def save_png(path, greys):
    """Write brightnesses from 0 to 1."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = np.pad((255 * greys.clip(0, 1)).astype(np.uint8), [(0, 0), (1, 0)])
    header = b"IHDR" + struct.pack(">IIBBBBB", *greys.shape[::-1], 8, 0, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def main(path="denoised.png"):
    """Return the share of wrong pixels in each picture, before and after."""
    random, panels, errors = np.random.default_rng(1), [], []
    for n_greys, noise, method in [(2, 0.7, "cut"), (5, 0.8, "expansion")]:
        truth = draw(n_greys)
        seen = truth + random.normal(0, noise, truth.shape)
        before = seen.round().clip(0, n_greys - 1).astype(int)
        after, found = denoise(seen, n_greys, noise, method)
        if n_greys == 2:
            for left, right in zip(as_text(before), as_text(after), strict=True):
                print(f"|{left}|  |{right}|")
        errors.append(((before != truth).mean(), (after != truth).mean()))
        print(
            f"{n_greys} greys, by {found.method} ({'exact' if found.exact else 'approximate'}): "
            f"{errors[-1][0]:.1%} of pixels wrong before, {errors[-1][1]:.1%} after"
        )
        panels.append([panel / (n_greys - 1) for panel in (truth, seen, after)])
    save_png(path, np.block(panels))
    return errors


if __name__ == "__main__":
    main(*sys.argv[1:])

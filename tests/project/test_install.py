"""The installed library, as a C program outside the checkout finds it."""

import os
import subprocess

import pytest

import latens
from support import ROOT

PROGRAM = r"""
#include <latens/latens.h>
#include <stdio.h>

int main(void)
{
    double weights[] = {1, 3};
    if (latens_normalize(weights, 1, 2, 1, false, weights, NULL, NULL))
        return 1;
    printf("%s %g", latens_version(), weights[1]);
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(latens REQUIRED)
foreach(library latens static)
  add_executable(${library} main.c)
  target_link_libraries(${library} latens::${library})
endforeach()
"""
OUTPUT = f"{latens.__version__} 0.75"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    prefix = folder / "prefix"
    subprocess.check_output(["cmake", "--install", ROOT / "build" / "release", "--prefix", prefix])
    (folder / "main.c").write_text(PROGRAM)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    found = next(prefix.rglob("pkgconfig"))
    settings = {**os.environ, "PKG_CONFIG_PATH": str(found), "LD_LIBRARY_PATH": str(found.parent)}
    return lambda line: subprocess.check_output(
        line, shell=True, cwd=folder, env=settings, text=True
    )


def test_pkg_config(shell):
    assert shell("cc main.c $(pkg-config --cflags --libs latens) -o plain && ./plain") == OUTPUT


def test_find_package(shell):
    shell('cmake -B made -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build made')
    assert shell("made/latens") == shell("made/static") == OUTPUT


def test_the_command_is_installed(shell):
    assert latens.__version__ in shell("prefix/bin/latens --version")


def test_only_public_names_are_exported(shell):
    def exported(path):
        return shell(f"nm --dynamic --defined-only --format=just-symbols {path}").split()

    names = exported('"$LD_LIBRARY_PATH/liblatens.so"')
    assert "latens_hmm_fit" in names
    assert not [name for name in names if not name.startswith("latens_")]
    assert exported(f'"{latens._native.__file__}"') == ["PyInit__native"]

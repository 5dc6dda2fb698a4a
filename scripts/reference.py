"""Write the manual's reference pages from the built command's help and the package's docstrings."""

import inspect
import re
import subprocess
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "release"
FAMILIES = ["hmm", "ssm", "graph", "crf", "bayes"]
NOTICE = "<!-- `make reference` writes this page, with scripts/reference.py. -->"
SHARED_BY_AT_LEAST = 8


def help_of(*words):
    return subprocess.check_output([BUILD / "cli" / "latens", *words, "--help"], text=True)


def entries(text):
    """The two columns of a help text's lists, as pairs."""
    found = re.findall(r"^  (\S.*?)(?:\n? {2,}(\S.*(?:\n {20,}\S.*)*))$", text, re.MULTILINE)
    return [(name, " ".join(meaning.split())) for name, meaning in found]


def cell(text):
    return text.replace("|", r"\|").replace("<", r"\<").replace("*", r"\*")


def option_table(options):
    rows = [f"| `{name.replace('|', chr(92) + '|')}` | {cell(text)} |" for name, text in options]
    return "\n".join(["| Option | Effect |", "|---|---|", *rows]) if rows else ""


def command_page():
    commands = {}
    for family in FAMILIES:
        for name, _ in entries(help_of(family).partition("\nExample")[0]):
            head, _, options = help_of(family, name).partition("\nOptions:\n")
            commands[f"{family} {name}"] = head.partition("\nExample")[0], entries(options)
    uses = [option for _, options in commands.values() for option in options]
    shared = [option for option in dict.fromkeys(uses) if uses.count(option) >= SHARED_BY_AT_LEAST]
    parts = [
        "# Command reference",
        NOTICE,
        "[The command line](cli.md) has the rules that all commands follow, and each one's `--help`"
        " has\nan example.",
        "## Shared options",
        option_table(shared),
    ]
    for title, (head, options) in commands.items():
        usage, _, about = head.removeprefix("Usage: ").partition("\n")
        also = [f"`{re.search('--[a-z-]+', o[0])[0]}`" for o in options if o in shared]
        parts += [f"## {title}", f"    {usage}", cell(about.strip())]
        parts += [option_table([option for option in options if option not in shared])]
        parts += [f"Shared: {', '.join(also)}."]
    return parts


def first_line(thing):
    return cell((inspect.getdoc(thing) or "").partition("\n")[0].replace("``", "`"))


def call(name, function):
    signature = inspect.signature(function)
    plain = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls") and not parameter.name.startswith("_")
    ]
    return f"`{name}{inspect.Signature(plain)}`"


def members(kind):
    """The public methods and properties that latens defines, inherited ones too."""
    for name in dir(kind):
        found = inspect.getattr_static(kind, name)
        # Every result inherits to_dask, but only those that dask.md lists can do it.
        if name.startswith("_") or name == "to_dask":
            continue
        if isinstance(found, property | cached_property):
            yield f"`{name}`", first_line(found)
        elif getattr(found, "__module__", "").startswith("latens") and callable(
            getattr(kind, name)
        ):
            yield call(name, getattr(kind, name)), first_line(getattr(kind, name))


def class_entry(name, kind, seen):
    """`seen` has the name and members of each class so far, which its heirs do not repeat."""
    fields = [field for field in getattr(kind, "__dataclass_fields__", ()) if field[0] != "_"]
    is_made = not fields and inspect.isfunction(kind.__init__) and not issubclass(kind, Exception)
    lines = [f"- {call(name, kind.__init__) if is_made else f'`{name}`'}: {first_line(kind)}"]
    if fields:
        lines.append("  - " + ", ".join(f"`{field}`" for field in fields))
    own = tuple(members(kind)) if not issubclass(kind, Exception) else ()
    seen[kind] = name, own
    for base in kind.__mro__[1:]:
        base_name, shared = seen.get(base, ("", ()))
        if shared:
            lines.append(f"  - all of `{base_name}`")
            own = tuple(member for member in own if member not in shared)
            break
    return "\n".join([*lines, *(f"  - {title}: {text}" for title, text in own)])


def python_page():
    sys.path.insert(0, str(BUILD / "python"))
    parts = [
        "# Python reference",
        NOTICE,
        "[Python](python.md) has the rules that all calls follow, and `help()` each one's details.",
    ]
    for name in ["latens", *(f"latens.{family}" for family in FAMILIES)]:
        module, seen = import_module(name), {}
        public = {name: getattr(module, name) for name in module.__all__}
        functions = {n: f for n, f in public.items() if inspect.isfunction(f)}
        classes = {n: c for n, c in public.items() if inspect.isclass(c)}
        order = sorted(classes, key=lambda n: (n != "Model", len(classes[n].__mro__), n))
        parts += [f"## {name}", first_line(module)]
        parts += ["\n".join(f"- {call(n, f)}: {first_line(f)}" for n, f in functions.items())]
        parts += ["\n".join(class_entry(n, classes[n], seen) for n in order)]
    return parts


def pages():
    written = {"cli-reference.md": command_page(), "python-reference.md": python_page()}
    return {
        ROOT / "docs" / name: "\n\n".join(filter(None, parts)) + "\n"
        for name, parts in written.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)

"""Fails if the modules in a folder of a crate import each other in a cycle, or a folder has too many files.

A module may use what its parent defines, and a parent may use its children, so those imports do not count.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 16

Module = tuple[str, ...]


def module_of(file: Path) -> Module:
    parts = file.with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts


def imports(module: Module, text: str) -> Iterator[Module]:
    """The paths from the crate's root that the code names. Of a list in braces, the first name of each item counts."""
    code = re.sub(r"//.*", "", text.split("#[cfg(test)]")[0])
    starts = {"crate": (), "super": module[:-1], "self": module}
    for start, names, listed in re.findall(r"\b(crate|super|self)((?:::\w+)*)(?:::\{([^}]*)\})?", code):
        path = starts[start] + tuple(names.split("::")[1:])
        yield path
        yield from ((*path, name) for name in re.findall(r"(?:^|,)\s*(\w+)", listed))


def problems(source: Path) -> Iterator[str]:
    files = sorted(source.rglob("*.rs"))
    modules = {module_of(file.relative_to(source)): file for file in files}
    uses: defaultdict[Module, set[Module]] = defaultdict(set)
    for module, file in modules.items():
        for path in imports(module, file.read_text()):
            # The two siblings in which the paths part.
            depth = next((at + 1 for at, (own, other) in enumerate(zip(module, path, strict=False)) if own != other), 0)
            if depth and path[:depth] in modules:
                uses[module[:depth]].add(path[:depth])
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield f"{source}: a cycle of imports: " + " <- ".join("::".join(module) for module in error.args[1])
    for folder, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES:
            yield f"{folder}: {count} files; group them in folders by subject"


if __name__ == "__main__":
    sys.exit("\n".join(problem for source in sorted(Path("crates").glob("*/src")) for problem in problems(source)) or 0)

"""Prints the licences of all that is built into the binary. Fails if one of them is not known to be permissive."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

PERMISSIVE = {
    *("0BSD", "Apache-2.0", "Apache-2.0 WITH LLVM-exception", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0"),
    *("CC0-1.0", "ISC", "MIT", "MIT-0", "Unicode-3.0", "Unlicense", "Zlib"),
}
# C and C++ that a crate carries. Each also offers the GPL, which is not taken.
CARRIED = {"librocksdb-sys": ["rocksdb/LICENSE.Apache", "rocksdb/LICENSE.leveldb"], "zstd-sys": ["zstd/LICENSE"]}


def cargo(command: str, *words: str) -> str:
    return subprocess.run(["cargo", command, "--locked", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def check(name: str, expression: str) -> None:
    for part in expression.split(" AND "):
        if not PERMISSIVE & {choice.strip("() ") for choice in re.split(" OR |/", part)}:
            sys.exit(f"{name} is under {expression or 'no licence'}")


def main() -> None:
    tree = cargo("tree", "--package", "neuron-store", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    users: dict[str, list[str]] = {}
    for package in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", "host-tuple"))[
        "packages"
    ]:
        name, home = f"{package['name']} v{package['version']}", Path(package["manifest_path"]).parent
        if name not in linked or not package["source"]:
            continue
        check(name, package["license"] or "")
        files = [path for path in sorted(home.iterdir()) if re.match("(?i)licen[cs]e|copying|notice", path.name)]
        files += [home / path for path in CARRIED.get(package["name"], [])]
        texts = [path.read_text().strip() for path in files if path.is_file()]
        for text in texts or ["These crates name their licence, and ship no text of it."]:
            users.setdefault(text, []).append(f"{name} ({package['license']})")
    for text, names in users.items():
        print(*names, "", text, "", "-" * 80, "", sep="\n")

    page = gzip.decompress(Path("clients/web/dist/licences.txt.gz").read_bytes()).decode()
    for name, expression in re.findall(r"^(\S+) \d+\.\d+\.\d+ \((.*)\)$", page, re.MULTILINE):
        check(name, expression)
    print(page)


if __name__ == "__main__":
    main()

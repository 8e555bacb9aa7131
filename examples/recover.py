"""Recovers files from a store's packs alone, as docs/format.md describes them. It only reads the store.

recover.py STORE             lists the trees that no other holds, oldest first
recover.py STORE HASH DIR    writes out the one whose hash starts so

It needs the system's libzstd. It checks no hashes, since Python has no BLAKE3.
"""

import ctypes
import io
import mmap
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

HEADER = struct.Struct("<4sBBII32s")
FILE, SYMLINK, DIRECTORY, BORROWED, UNREADABLE = range(5)
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
ZSTD.ZSTD_decompress.restype = ctypes.c_size_t

# Name, kind, hash or link target, mode.
Entry = tuple[bytes, int, bytes, int]


class Packs:
    def __init__(self, store: Path) -> None:
        self.places: dict[bytes, tuple[Path, int]] = {}
        for path in sorted(path for path in (store / "packs").glob("*.pack") if path.stat().st_size):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pack:
                at = 0
                while 0 <= (at := pack.find(b"NSR1", at)) <= len(pack) - HEADER.size:
                    *_, stored, name = HEADER.unpack_from(pack, at)
                    if at + HEADER.size + stored <= len(pack):
                        self.places[name] = path, at
                        at += HEADER.size + stored
                    else:
                        at += 1

    def pieces(self, name: bytes) -> Iterator[bytes]:
        if name not in self.places:
            raise ValueError(f"{name.hex()} is in no pack")
        path, at = self.places[name]
        with path.open("rb") as file:
            file.seek(at)
            _, is_list, is_compressed, size, stored, _ = HEADER.unpack(file.read(HEADER.size))
            payload = file.read(stored)
        if is_compressed:
            raw = ctypes.create_string_buffer(size)
            if ZSTD.ZSTD_decompress(raw, size, payload, stored) != size:
                raise ValueError(f"{name.hex()} is damaged")
            payload = raw.raw
        if is_list:
            for start in range(0, len(payload) - 32, 36):
                yield from self.pieces(payload[start : start + 32])
        else:
            yield payload

    def tree(self, name: bytes) -> list[Entry]:
        source = io.BytesIO(b"".join(self.pieces(name)))

        def take(count: int) -> bytes:
            taken = source.read(min(count, 1 << 16))
            if len(taken) < count:
                raise ValueError(f"{name.hex()} is no tree")
            return taken

        def number() -> int:
            first = take(1)[0]
            return first if first < 251 else int.from_bytes(take(2 << (first - 251)), "little")

        entries: list[Entry] = []
        for _ in range(number()):
            own, kind = take(number()), number()
            if own in (b"", b".", b"..") or b"/" in own or kind > UNREADABLE or (entries and own <= entries[-1][0]):
                raise ValueError(f"{name.hex()} is no tree")
            target = take(number()) if kind <= DIRECTORY else b""
            if kind == FILE:
                number()
            entries.append((own, kind, target, number() if kind in (FILE, DIRECTORY) else 0))
        if source.read(1):
            raise ValueError(f"{name.hex()} is no tree")
        return entries


def list_roots(packs: Packs) -> None:
    summaries, held = {}, set()
    for name in packs.places:
        try:
            entries = packs.tree(name)
        except ValueError:
            continue
        summaries[name] = [os.fsdecode(own) for own, *_ in entries[:8]]
        held |= {target for _, kind, target, _ in entries if kind == DIRECTORY}
    for name, summary in summaries.items():
        if name not in held:
            print(name.hex()[:12], packs.places[name][0].name, summary)


def write(packs: Packs, entry: Entry, parent: Path) -> bool:
    """Goes on past what is lost, and returns whether nothing was."""
    own, kind, target, mode = entry
    path, is_whole = parent / os.fsdecode(own), True
    try:
        if kind == SYMLINK:
            path.symlink_to(os.fsdecode(target))
        elif kind == FILE:
            with path.open("xb") as file:
                file.writelines(packs.pieces(target))
        elif kind == DIRECTORY:
            path.mkdir()
            is_whole = all([write(packs, inner, path) for inner in packs.tree(target)])
        if kind in (FILE, DIRECTORY):
            path.chmod(mode & 0o777)
    except (ValueError, OSError) as error:
        print(f"{str(path)!r}: {error}", file=sys.stderr)
        return False
    return is_whole


def main() -> None:
    match sys.argv[1:]:
        case [store]:
            list_roots(Packs(Path(store)))
        case [store, start, directory]:
            packs = Packs(Path(store))
            names = [name for name in packs.places if name.hex().startswith(start)]
            if len(names) != 1:
                sys.exit(f"{len(names)} hashes start with {start}")
            sys.exit(0 if write(packs, (os.fsencode(directory), DIRECTORY, names[0], 0o700), Path()) else 1)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()

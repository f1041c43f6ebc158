"""Tests a NOP predicate and an encoder with the vectors: consumer.py FOLDER."""

import json
import sys
from pathlib import Path


def is_nop(code: bytes) -> bool:
    """A common shortcut, which the vectors show to be wrong."""
    return code.lstrip(b"\x66").startswith((b"\x90", b"\x0f\x1f"))


def nop(length: int) -> bytes:
    return b"\x90" * length


def main(folder: Path) -> int:
    results: dict[str, bool] = {}
    for path in sorted(folder.glob("*.json")):
        file = json.loads(path.read_text(encoding="utf-8"))
        if file["schema"] != 1:
            sys.exit(f"{path}: unknown schema {file['schema']}")
        for v in file["vectors"]:
            code = bytes.fromhex(v.get("bytes", ""))
            if v.get("isnop") in ("yes", "no"):
                results[v["name"]] = is_nop(code) == (v["isnop"] == "yes")
            elif v.get("style") == "single":
                results[v["name"]] = nop(v["length"]) == code
    for name, right in results.items():
        if not right:
            print("wrong on", name)
    print(len(results), "vectors tried")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

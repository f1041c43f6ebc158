"""A nopdiff target in Python with layouts. Copy it, and make assemble() call yours.

diffrun check --exec 'python3 layouts.py'
"""

import sys

NOPS = ["", "90", "6690", "0f1f00", "0f1f4000", "0f1f440000", "660f1f440000"]
NOPS += ["0f1f8000000000", "0f1f840000000000"]
CONDITIONS = ["jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja"]
CONDITIONS += ["js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg"]
SHORT = {name: f"7{i:x}" for i, name in enumerate(CONDITIONS)}
SHORT |= {"jmp": "eb", "jmp-short": "eb", "jne-short": "75", "loop": "e2", "jcxz": "e3"}
NEAR = {name: f"0f8{i:x}" for i, name in enumerate(CONDITIONS)}
NEAR |= {"jmp": "e9", "jmp-near": "e9", "jne-near": "0f85", "call": "e8"}
KINDS = {"op", "data", "label", "extern", "nop", "align", "section", *SHORT, *NEAR}
KINDS |= {"addr", "store", "pointer", "delta", "uleb", "sleb"}  # others are skipped


def write(mode: int, at: int, item: list[str], near: bool, labels: dict[str, int]) -> bytes:
    """Return the bytes of an item at an address. A label that is not known counts as here."""
    kind, *args = item
    if kind in ("op", "data"):
        return bytes.fromhex(args[0])
    if kind in ("nop", "align"):
        n, longest = int(args[0]) if kind == "nop" else -at % int(args[0]), 2 if mode == 16 else 8
        return bytes.fromhex(NOPS[longest]) * (n // longest) + bytes.fromhex(NOPS[n % longest])
    if kind in ("delta", "uleb", "sleb"):
        value = wrap(labels[args[-2]] - labels[args[-1]], 64) if labels else 0
        if kind == "delta":
            return value.to_bytes(int(args[0]), "little", signed=value < 0)
        value %= 1 << (64 if kind == "uleb" else 70)
        return bytes(value >> 7 * i & 127 | (128 if i < 9 else 0) for i in range(10))
    target = labels.get(args[0], at) % (1 << mode)
    if kind == "pointer":
        return target.to_bytes(mode // 8, "little")
    size, tail = min(mode // 8, 4), b""
    if kind == "addr":
        head = "488d05" if mode == 64 else "b8"
    elif kind == "store":
        head, tail = "66c706" if mode == 16 else "c705", int(args[1]).to_bytes(4, "little")
    else:
        head, size = (NEAR[kind], size) if near else (SHORT[kind], 1)
    if mode == 64 or kind not in ("addr", "store"):
        target -= at + len(head) // 2 + size + len(tail)
    return bytes.fromhex(head) + wrap(target, mode).to_bytes(size, "little", signed=True) + tail


def wrap(value: int, bits: int) -> int:
    """Return value as a signed number of that many bits."""
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def assemble(mode: int, base: int, items: list[list[str]]) -> bytes:
    """Return the code for items such as ["jmp", "0"], or raise OverflowError."""
    outside = {item[1]: int(item[2]) for item in items if item[0] == "extern"}
    sections: list[list[list[str]]] = [[] for _ in range(16)]
    section = sections[0]
    for item in items:
        if item[0] == "section":
            section = sections[int(item[1])]
        elif item[0] != "extern":
            section.append(item)
    # One pass places the items. A jump is short if it must be, or if its label
    # is already known and close. A second pass writes them.
    at, labels, placed = base, outside, []
    for item in (item for section in sections for item in section):
        if item[0] == "label":
            labels[item[1]] = at
            continue
        near = item[0] in NEAR
        if near and item[0] in SHORT and item[1] in labels:
            near = not -128 <= wrap(labels[item[1]] - at - 2, mode) <= 127
        placed.append((at, item, near))
        at += len(write(mode, at, item, near, {}))
    code = b"".join(write(mode, start, item, near, labels) for start, item, near in placed)
    if len(code) != at - base:
        sys.exit(f"wrote {len(code)} bytes, but reserved {at - base}")
    return code


def answer(op: str, mode: int, args: list[str]) -> str:
    """Return the reply to one request."""
    if op in ("nop", "align"):  # layouts of one item
        op, args = "layout", [args[1] if op == "align" else "0", f"{op}:{args[0]}"]
    items = [item.split(":") for item in args[1:]]
    if op != "layout" or any(item[0] not in KINDS for item in items):
        return "skip"
    try:
        return assemble(mode, int(args[0]), items).hex() or "-"
    except OverflowError:
        return "error a field cannot hold its value"


if __name__ == "__main__":
    for request_id, op, mode, *args in map(str.split, sys.stdin):
        print(request_id, answer(op, int(mode), args))

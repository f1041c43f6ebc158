"""A nopdiff target in Python with layouts. Copy it, and make assemble() call yours.

diffrun check --exec 'python3 layouts.py'
"""

import sys

NOPS = ["", "90", "6690", "0f1f00", "0f1f4000", "0f1f440000", "660f1f440000"]
NOPS += ["0f1f8000000000", "0f1f840000000000"]
SHORT = {"jmp": b"\xeb", "jne": b"\x75"}
LONG = {"jmp": b"\xe9", "jne": b"\x0f\x85", "call": b"\xe8"}
KINDS = {"op", "data", "label", "nop", "align", *LONG}  # other layouts are skipped


def assemble(mode: int, base: int, items: list[list[str]]) -> bytes:
    """Return the code at address base for items such as ["jmp", "0"]."""
    longest, width = (2, 2) if mode == 16 else (8, 4)
    grown = {i for i, (kind, _) in enumerate(items) if kind == "call"}
    while True:  # a jump never shrinks again, so this ends
        code, labels, ends = bytearray(), {}, {}
        for i, (kind, arg) in enumerate(items):
            if kind == "label":
                labels[arg] = len(code)
            elif kind in LONG:
                code += LONG[kind] + bytes(width) if i in grown else SHORT[kind] + b"\0"
                ends[i] = len(code)
            elif kind in ("nop", "align"):
                n = int(arg) if kind == "nop" else -(base + len(code)) % int(arg)
                code += bytes.fromhex(NOPS[longest] * (n // longest) + NOPS[n % longest])
            else:
                code += bytes.fromhex(arg)
        before = len(grown)
        for i, end in ends.items():
            distance, size = labels[items[i][1]] - end, width if i in grown else 1
            code[end - size : end] = (distance % 256**size).to_bytes(size, "little")
            if not -128 <= distance <= 127:
                grown.add(i)
        if len(grown) == before:
            return bytes(code)


def answer(op: str, mode: int, args: list[str]) -> str:
    """Return the reply to one request."""
    if op in ("nop", "align"):  # layouts of one item
        op, args = "layout", [args[1] if op == "align" else "0", f"{op}:{args[0]}"]
    items = [item.split(":") for item in args[1:]]
    if op != "layout" or any(item[0] not in KINDS for item in items):
        return "skip"
    return assemble(mode, int(args[0]), items).hex() or "-"


if __name__ == "__main__":
    for request_id, op, mode, *args in map(str.split, sys.stdin):
        print(request_id, answer(op, int(mode), args))

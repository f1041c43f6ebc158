"""A nopdiff target in Python. Copy it, and make pad() call your encoder.

diffrun check --exec 'python3 adapter.py'
"""

import sys

NOPS = ["", "90", "6690", "0f1f00", "0f1f4000", "0f1f440000", "660f1f440000"]
NOPS += ["0f1f8000000000", "0f1f840000000000"]


def pad(mode: int, n: int) -> bytes:
    """Return n bytes of padding for code of 16, 32 or 64 bits."""
    longest = 2 if mode == 16 else 8
    return bytes.fromhex(NOPS[longest] * (n // longest) + NOPS[n % longest])


def answer(op: str, mode: int, args: list[str]) -> str:
    """Return the reply to one request."""
    if op == "nop":
        code = pad(mode, int(args[0]))
    elif op == "align":
        boundary, pos = map(int, args)
        code = pad(mode, -pos % boundary)
    else:
        return "skip"
    return code.hex() or "-"


if __name__ == "__main__":
    for request_id, op, mode, *args in map(str.split, sys.stdin):
        print(request_id, answer(op, int(mode), args))

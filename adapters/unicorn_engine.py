"""A nopdiff target that runs NOPs, hints and fillers in Unicorn, and skips all else.

apt install python3-unicorn && diffrun check --exec '/usr/bin/python3 unicorn_engine.py'
"""

import random
import re
import sys

import unicorn  # type: ignore[import-not-found]

PADDING = "(?:[23][6e]|6[4-7]|f[023]%s)*(?:90|0f0d|0f1[89a-f]|8d|8[6-9ab][c-f])"
RUNS = {"32": re.compile(PADDING % ""), "64": re.compile(PADDING % "|4.")}
NAMES = ["IP", "AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI", *range(8, 16)]
BYTES = bytes(random.Random(1).sample(range(1, 256), 128))  # all differ, so that any move shows


class Machine:
    """Unicorn in 32 or 64-bit mode, with a value in each general register."""

    def __init__(self, mode: int) -> None:
        self.uc = unicorn.Uc(unicorn.UC_ARCH_X86, getattr(unicorn, f"UC_MODE_{mode}"))
        self.uc.mem_map(0, 4096)
        names = [f"R{n}" for n in NAMES] if mode == 64 else [f"E{n}" for n in NAMES[:9]]
        self.pc, *general = (getattr(unicorn.x86_const, "UC_X86_REG_" + n) for n in names)
        self.state = {r: int.from_bytes(BYTES[i::16][: mode // 8], "big") for i, r in enumerate(general)}
        for register, value in self.state.items():
            self.uc.reg_write(register, value)
        self.start = self.uc.context_save()

    def decode(self, code: bytes) -> str:
        """Run one instruction, and return the reply."""
        self.uc.context_restore(self.start)
        self.uc.mem_write(0, code + b"\xf4" * 16)
        self.uc.ctl_remove_cache(0, 64)
        try:
            self.uc.emu_start(0, 64, count=1)
        except unicorn.UcError:
            return "invalid"
        length = self.uc.reg_read(self.pc)
        same = all(self.uc.reg_read(r) == value for r, value in self.state.items())
        return "invalid" if length > len(code) else f"{length} {'nop' if same else 'effect'}"


machines = {"32": Machine(32), "64": Machine(64)}
for request_id, op, mode, *args in map(str.split, sys.stdin):
    runs = op == "decode" and mode in RUNS and RUNS[mode].match(args[0])
    print(request_id, machines[mode].decode(bytes.fromhex(args[0])) if runs else "skip")

"""A nopdiff target that runs NOPs, hints and fillers in Unicorn, and skips all else.

apt install python3-unicorn
diffrun check --exec '/usr/bin/python3 unicorn_engine.py'
"""

import random
import re
import sys

from unicorn import Uc, UcError, x86_const  # type: ignore[import-not-found]
from unicorn import unicorn_const as const

PADDING = "(?:[23][6e]|6[4-7]|f[023]%s)*(?:90|0f0d|0f1[89a-f]|8d|8[6-9ab][c-f])"
GENERAL = ["AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"]
NAMES = {32: ["E" + n for n in GENERAL], 64: [f"R{n}" for n in GENERAL + [*range(8, 16)]]}
BYTES = bytes(random.Random(1).sample(range(1, 256), 128))  # all differ, so that any move shows


class Machine:
    """Unicorn in one mode."""

    def __init__(self, mode: int) -> None:
        self.uc = Uc(const.UC_ARCH_X86, getattr(const, f"UC_MODE_{mode}"))
        self.uc.mem_map(0, 4096)
        self.runs = re.compile(PADDING % ("|4." if mode == 64 else "")).match
        self.pc = getattr(x86_const, "UC_X86_REG_RIP" if mode == 64 else "UC_X86_REG_EIP")
        self.state = {}
        for i, name in enumerate(NAMES[mode]):
            register = getattr(x86_const, "UC_X86_REG_" + name)
            self.state[register] = int.from_bytes(BYTES[8 * i :][: mode // 8], "little")
            self.uc.reg_write(register, self.state[register])
        self.start = self.uc.context_save()

    def decode(self, code: bytes) -> str:
        """Run one instruction, and return the reply."""
        self.uc.context_restore(self.start)
        self.uc.mem_write(0, code + b"\xf4" * 16)
        self.uc.ctl_remove_cache(0, 64)
        try:
            self.uc.emu_start(0, 64, count=1)
        except UcError:
            return "invalid"
        length = self.uc.reg_read(self.pc)
        same = all(self.uc.reg_read(r) == value for r, value in self.state.items())
        return "invalid" if length > len(code) else f"{length} {'nop' if same else 'effect'}"


if __name__ == "__main__":
    machines = {"32": Machine(32), "64": Machine(64)}
    for request_id, op, mode, *args in map(str.split, sys.stdin):
        machine = machines.get(mode)
        if op == "decode" and machine and machine.runs(args[0]):
            print(request_id, machine.decode(bytes.fromhex(args[0])))
        else:
            print(request_id, "skip")

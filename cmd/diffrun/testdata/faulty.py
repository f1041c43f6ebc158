"""adapters/adapter.py, but for the requests that the variables name.

WRONG, SKIP, ERROR and CRASH are conditions on op, mode and a, the numbers of a request.
"""

import os
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, os.environ["ROOT"] + "/adapters")
adapter = __import__("adapter")
tests = {k: compile(os.getenv(k) or "0", k, "eval") for k in ("WRONG", "SKIP", "ERROR", "CRASH")}
replies = {"WRONG": "90", "SKIP": "skip", "ERROR": "error no"}

for request_id, op, mode, *args in map(str.split, sys.stdin):
    known = {"op": op, "mode": int(mode), "a": [int(x) for x in args if x.isdigit()]}
    fault = next((name for name, test in tests.items() if eval(test, known)), "")
    if fault == "CRASH":
        sys.exit(3)
    print(request_id, replies.get(fault) or adapter.answer(op, int(mode), args))

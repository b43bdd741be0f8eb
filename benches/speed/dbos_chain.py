"""The benchmark's chain as a DBOS workflow on SQLite, with DBOS's default settings.

Usage: python3 dbos_chain.py DATABASE STEPS PROGRAM
"""

import os
import subprocess
import sys

from dbos import DBOS


@DBOS.step()
def step(program: str) -> int:
    return subprocess.run([program], check=True).returncode


@DBOS.workflow()
def chain(steps: int, program: str) -> None:
    for _ in range(steps):
        step(program)


def main() -> None:
    database, steps, program = sys.argv[1:]
    DBOS(config={"name": "chain", "system_database_url": f"sqlite:///{database}"})
    DBOS.launch()
    chain(int(steps), program)
    # All is stored by now. An orderly shutdown would add a second of idle waiting.
    os._exit(0)


if __name__ == "__main__":
    main()

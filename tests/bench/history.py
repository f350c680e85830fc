"""Times idr-torch history on copies of the tests' records. Usage: history.py RECORDS"""

import pathlib
import subprocess
import sys
import tempfile
import time

week = pathlib.Path(sys.argv[1]).read_text()
print(
    "| Records | MB | `history`, s | `--nodes`, s | `--users`, s |\n| --- | --- | --- | --- | --- |"
)
for count in (100_000, 1_000_000):
    with tempfile.NamedTemporaryFile("w") as file:
        for job in range(count // week.count("\n")):
            file.write(
                week.replace("4711", str(job + 1)).replace("0123456789abcdef", f"{job:016x}")
            )
        file.flush()
        cells = [f"{count:,}", f"{file.tell() / 1e6:.0f}"]
        for options in ([], ["--nodes"], ["--users"]):
            began = time.monotonic()
            command = ["idr-torch", "history", *options, file.name]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            cells.append(f"{time.monotonic() - began:.1f}")
        print(f"| {' | '.join(cells)} |")

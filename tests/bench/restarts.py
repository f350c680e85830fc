"""Times the way back to training after a fault. Runs as root on the test cluster."""

import os
import pathlib
import statistics
import subprocess
import sys
import time

if not os.environ.get("FRAMEWORKS"):
    sys.exit()
PYTHON = os.environ["FRAMEWORKS"] + "/bin/python"
PROGRAM = "/run/cluster/tests/bench/breaking.py"
OURS = f"srun -N2 -n2 --idr-torch=restarts=99 {PYTHON}"
TORCHRUN = (
    f"srun -N2 -n2 --idr-torch=profile=elastic {PYTHON} -m torch.distributed.run --max-restarts 99"
)
PLAIN = f"srun -N2 -n2 --idr-torch {PYTHON}"
STEP_SECONDS = 0.1
ROUNDS = 3


def run_job(script, seconds):
    """The events of a batch job on three nodes, which is cancelled if it runs for longer."""
    events = pathlib.Path("events")
    events.unlink(missing_ok=True)
    deadline = time.monotonic() + seconds
    subprocess.run(["as-user", "sbatch", "-Q", "-N3", "--wrap", script], check=True)
    while subprocess.check_output(["squeue", "-h"]):
        if time.monotonic() > deadline:
            subprocess.run(["scancel", "--user=user"], check=True)
        time.sleep(0.5)
    return [(line.split()[0], float(line.split()[1])) for line in events.read_text().splitlines()]


def time_recovery(script):
    """From the job's one fault until the next step has begun."""
    (first, fault), (second, step) = run_job(script, 400)[:2]
    assert (first, second) == ("fault", "step")
    return step - fault - STEP_SECONDS


WAYS = {
    "The limit: a cold start": f"echo fault $(date +%s.%N) >>events; {PLAIN} {PROGRAM} none",
    "`restarts=`": f"{OURS} {PROGRAM} once",
    "`torchrun --max-restarts`": f"{TORCHRUN} {PROGRAM} once",
    "`restarts=`, with a peer that blocks": f"{OURS} {PROGRAM} blocked",
    "`torchrun --max-restarts`, with a peer that blocks": f"{TORCHRUN} {PROGRAM} blocked",
}
rounds = [[time_recovery(script) for script in WAYS.values()] for _ in range(ROUNDS)]
print("| From a fault to the next training step | Median, s | Range, s |\n| --- | --- | --- |")
for label, times in zip(WAYS, zip(*rounds)):
    print(f"| {label} | {statistics.median(times):.1f} | {min(times):.1f} to {max(times):.1f} |")

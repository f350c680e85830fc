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
LONG_RUN = 150


def run_job(script, seconds):
    """The events of a batch job on three nodes, which is cancelled if it runs for longer."""
    events = pathlib.Path("events")
    events.unlink(missing_ok=True)
    pathlib.Path("start").write_text(str(time.time()))
    deadline = time.monotonic() + seconds
    subprocess.run(["as-user", "sbatch", "-Q", "-N3", "--wrap", script], check=True)
    while subprocess.check_output(["squeue", "-h"]):
        if time.monotonic() > deadline:
            subprocess.run(["scancel", "--user=user"], check=True)
        time.sleep(1)
    return [(line.split()[0], float(line.split()[1])) for line in events.read_text().splitlines()]


def report_gaps(label, script):
    """From each fault until the next step has begun."""
    events = run_job(script, 400)
    gaps = [
        after[1] - before[1] - STEP_SECONDS
        for before, after in zip(events, events[1:])
        if (before[0], after[0]) == ("fault", "step")
    ]
    print(f"| {label} | {statistics.median(gaps):.2f} | {len(gaps)} |", flush=True)


def report_share(label, launcher):
    script = f"BAD_FROM=60 {launcher} {PROGRAM} {LONG_RUN} 30 90 120"
    end = time.time() + LONG_RUN
    events = run_job(script, LONG_RUN)
    training = sum(
        after[1] - before[1]
        for before, after in zip(events, events[1:])
        if before[0] == after[0] == "step" and after[1] <= end
    )
    print(f"| {label} | {100 * training / LONG_RUN:.0f}% |", flush=True)


print("| From a fault to the next training step | Seconds | Faults |\n| --- | --- | --- |")
cold = f"for i in 1 2 3 4 5; do echo fault $(date +%s.%N) >>events; {PLAIN} {PROGRAM} 0; done"
report_gaps("The limit: a cold start of the program", cold)
report_gaps("`restarts=`", f"{OURS} {PROGRAM} 34 5 11 17 23 29")
report_gaps("`torchrun --max-restarts`", f"{TORCHRUN} {PROGRAM} 50 8 22 36")
report_gaps("`scontrol requeue`", f"{PLAIN} {PROGRAM} 9 6 || scontrol requeue $SLURM_JOB_ID")
print("\n| With a node that stays bad | Time spent training |\n| --- | --- |")
report_share("`restarts=`, with one spare", OURS)
report_share("`torchrun --max-restarts`", TORCHRUN)

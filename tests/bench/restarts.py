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
ROUNDS = 7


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


def time_recovery(script):
    """From the job's one fault until the next step has begun."""
    (first, fault), (second, step) = run_job(script, 400)[:2]
    assert (first, second) == ("fault", "step")
    return step - fault - STEP_SECONDS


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


WAYS = {
    "The limit: a cold start": f"echo fault $(date +%s.%N) >>events; {PLAIN} {PROGRAM} 0",
    "`restarts=`": f"{OURS} {PROGRAM} 0 0",
    "`torchrun --max-restarts`": f"{TORCHRUN} {PROGRAM} 0 0",
}
rounds = [[time_recovery(script) for script in WAYS.values()] for _ in range(ROUNDS)]
print("| From a fault to the next training step | Median, s | Range, s |\n| --- | --- | --- |")
for label, times in zip(WAYS, zip(*rounds)):
    print(f"| {label} | {statistics.median(times):.1f} | {min(times):.1f} to {max(times):.1f} |")
requeue = time_recovery(f"{PLAIN} {PROGRAM} 0 0 || scontrol requeue $SLURM_JOB_ID")
print(f"| `scontrol requeue` | {requeue:.1f} | one run |", flush=True)
print("\n| With a node that stays bad | Time spent training |\n| --- | --- |")
report_share("`restarts=`, with one spare", OURS)
report_share("`torchrun --max-restarts`", TORCHRUN)

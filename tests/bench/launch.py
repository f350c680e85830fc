"""Times launches side by side, in a changing order. Runs as root on the test cluster."""

import os
import pathlib
import random
import re
import statistics
import subprocess
import sys
import time

STACK = pathlib.Path("/run/cluster/etc/plugstack.conf")
OURS = STACK.read_text()
FORK = "required /run/cluster/usr/lib/slurm/fork.so\n"
ROUNDS = int(os.environ.get("ROUNDS", "400"))
PYTHON = os.environ.get("FRAMEWORKS", "") + "/bin/python"
SRUN = ["srun", "-N4", "-n16"]
WRAPPER = (
    'export MASTER_ADDR=$(scontrol show hostnames "$SLURM_STEP_NODELIST" | head -n 1); exec true'
)
FIRST = """
import time, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1))
print(f"at {time.monotonic()}\\n", end="", flush=True)
dist.barrier()
dist.destroy_process_group()
"""
LOOP = """
import sys, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
for _ in sys.stdin:
    dist.barrier()
    start = time.monotonic()
    for step in range(5):
        model(torch.ones(4096, 256)).sum().backward()
        print("step", step, flush=True)
    print(f"took {time.monotonic() - start}\\n", end="", flush=True)
dist.destroy_process_group()
"""
WATCH = "--idr-torch=watch"
AS_USER = {"user": "user", "group": "user"}
# srun may abort a step if the end of its input reaches a node whose tasks have just ended.
OPEN_INPUT = os.pipe()[0]


def output_of(command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def settle():
    """The last launch's clean-up must not be on the next one's clock."""
    deadline = time.monotonic() + 60
    while output_of(["squeue", "-ht", "COMPLETING"]) or "slurmstepd" in output_of(
        ["ps", "-eo", "comm"]
    ):
        if time.monotonic() > deadline:
            sys.exit("the cluster did not become idle")


def seconds(stack, command):
    """The time until the last moment that the command prints, else until it ends."""
    STACK.write_text(stack)
    settle()
    start = time.monotonic()
    output = output_of(command, stdin=OPEN_INPUT, **AS_USER)
    moments = re.findall(r"at (\d+\.\d+)", output)
    return (max(map(float, moments)) if moments else time.monotonic()) - start


def time_rounds(rounds, measure, sides):
    """Each side's times. A round measures every side once."""
    times = [[] for _ in sides]
    order = random.Random(1)
    for _ in range(rounds):
        for i in order.sample(range(len(sides)), len(sides)):
            times[i].append(measure(*sides[i]))
    return times


def report(label, before, after):
    ratios = [this / base for base, this in zip(before, after)]
    draw = random.Random(1).choices
    medians = sorted(statistics.median(draw(ratios, k=len(ratios))) for _ in range(2000))
    print(
        f"| {label} | {1000 * statistics.median(before):.1f} "
        f"| {1000 * statistics.median(after):.1f} | {statistics.median(ratios):.3f} "
        f"| {medians[50]:.3f} to {medians[-50]:.3f} | {len(ratios)} |",
        flush=True,
    )


def train_a_while(srun):
    print(file=srun.stdin, flush=True)
    spans = (float(line.split()[1]) for line in srun.stdout if line.startswith("took"))
    return max(next(spans), next(spans))


def train_in_turns():
    """Both jobs stay up and take short turns, so that the machine's drift hits them alike."""
    STACK.write_text(OURS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs = [
        subprocess.Popen(["srun", "-N2", flag, PYTHON, "loop.py"], **pipes, **AS_USER)
        for flag in ("--idr-torch", WATCH)
    ]
    times = time_rounds(21, train_a_while, [(job,) for job in jobs])
    for job in jobs:
        job.communicate()
    return [sum(side[1:]) for side in times]


print("| Launch | Baseline, ms | This, ms | Ratio | 95% interval | Rounds |")
print("| --- " * 6 + "|")
no_plugin = ("", [*SRUN, "true"])
plain, again, loaded, unchecked, flagged, watched, forked = time_rounds(
    ROUNDS,
    seconds,
    [
        no_plugin,
        no_plugin,
        (OURS, [*SRUN, "true"]),
        (OURS, [*SRUN, "--idr-torch=check=off", "true"]),
        (OURS, [*SRUN, "--idr-torch", "true"]),
        (OURS, [*SRUN, WATCH, "true"]),
        (OURS + FORK, [*SRUN, "--idr-torch", "true"]),
    ],
)
report("No plugin (the noise floor)", plain, again)
report("Plugin loaded, no flag", plain, loaded)
report("`--idr-torch=check=off`", plain, unchecked)
report("`--idr-torch`", plain, flagged)
report("`watch`, against the bare flag", flagged, watched)
report("Only a fork in each task, against the bare flag", flagged, forked)
wrapper = ("", [*SRUN, "sh", "-c", WRAPPER])
report("Wrapper with `scontrol show hostnames`", *time_rounds(40, seconds, [no_plugin, wrapper]))

if os.environ.get("FRAMEWORKS"):
    pathlib.Path("first.py").write_text(FIRST)
    pathlib.Path("loop.py").write_text(LOOP)
    loops = zip(*(train_in_turns() for _ in range(24)))
    report("A training loop under `watch`, against the bare flag", *loops)
    torchrun = (
        f"exec {PYTHON} -m torch.distributed.run --nnodes 2 --nproc-per-node 2 --master-addr n1 "
        "--node-rank $SLURM_NODEID first.py"
    )
    launchers = [
        ("", ["srun", "-K", "-N2", "sh", "-c", torchrun]),
        (OURS, ["srun", "-K", "-N2", "--ntasks-per-node=2", "--idr-torch", PYTHON, "first.py"]),
    ]
    report("First all-reduce, against torchrun", *time_rounds(10, seconds, launchers))

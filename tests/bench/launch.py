"""Times pairs of launches in alternating order. Runs as root on the test cluster."""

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
ROUNDS = int(os.environ.get("ROUNDS", "200"))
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


WATCH = "--idr-torch=watch"
LOOP = """
import time, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
for step in range(1100):
    start = time.monotonic() if step <= 100 else start
    model(torch.ones(32, 256)).sum().backward()
    print("step", step, flush=True)
print(f"took {time.monotonic() - start}\\n", end="", flush=True)
dist.barrier()
dist.destroy_process_group()
"""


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
    """The time that the command reports, else until the last moment that it prints, or ends."""
    STACK.write_text(stack)
    settle()
    start = time.monotonic()
    output = output_of(command, user="user", group="user", stdin=subprocess.DEVNULL)
    if spans := re.findall(r"took (\d+\.\d+)", output):
        return max(map(float, spans))
    moments = re.findall(r"at (\d+\.\d+)", output)
    return (max(map(float, moments)) if moments else time.monotonic()) - start


def compare(label, base, other, rounds):
    pairs = []
    for turn in range(rounds):
        step = 1 if turn % 2 else -1
        pairs.append([seconds(*side) for side in (base, other)[::step]][::step])
    ratios = [after / before for before, after in pairs]
    draw = random.Random(1).choices
    medians = sorted(statistics.median(draw(ratios, k=rounds)) for _ in range(2000))
    before, after = (1000 * statistics.median(side) for side in zip(*pairs))
    print(
        f"| {label} | {before:.1f} | {after:.1f} | {statistics.median(ratios):.3f} "
        f"| {medians[50]:.3f} to {medians[-50]:.3f} | {rounds} |",
        flush=True,
    )


print("| Launch | Baseline, ms | This, ms | Ratio | 95% interval | Pairs |")
print("| --- " * 6 + "|")
plain = ("", [*SRUN, "true"])
compare("No plugin (the noise floor)", plain, plain, ROUNDS)
compare("Plugin loaded, no flag", plain, (OURS, [*SRUN, "true"]), ROUNDS)
flagged = (OURS, [*SRUN, "--idr-torch", "true"])
compare("`--idr-torch=check=off`", plain, (OURS, [*SRUN, "--idr-torch=check=off", "true"]), ROUNDS)
compare("`--idr-torch`", plain, flagged, ROUNDS)
compare("`watch`, against the bare flag", flagged, (OURS, [*SRUN, WATCH, "true"]), ROUNDS)
compare("Wrapper with `scontrol show hostnames`", plain, ("", [*SRUN, "sh", "-c", WRAPPER]), 40)

if os.environ.get("FRAMEWORKS"):
    pathlib.Path("first.py").write_text(FIRST)
    pathlib.Path("loop.py").write_text(LOOP)
    bare, watched = (
        (OURS, ["srun", "-N2", flag, PYTHON, "loop.py"]) for flag in ("--idr-torch", WATCH)
    )
    compare("A training loop under `watch`, against the bare flag", bare, watched, 10)
    torchrun = f"{PYTHON} -m torch.distributed.run --nnodes 2 --nproc-per-node 2 --master-addr n1"
    compare(
        "First all-reduce, against torchrun",
        (
            "",
            [
                "srun",
                "-K",
                "-N2",
                "sh",
                "-c",
                f"exec {torchrun} --node-rank $SLURM_NODEID first.py",
            ],
        ),
        (OURS, ["srun", "-K", "-N2", "--ntasks-per-node=2", "--idr-torch", PYTHON, "first.py"]),
        10,
    )

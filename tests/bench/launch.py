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
ROUNDS = int(os.environ.get("ROUNDS", "50"))
PYTHON = os.environ.get("FRAMEWORKS", "") + "/bin/python"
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
os.environ["HOME"] = "/run/cluster/home"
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
    added = statistics.median(this - base for base, this in zip(before, after))
    draw = random.Random(1).choices
    medians = sorted(statistics.median(draw(ratios, k=len(ratios))) for _ in range(2000))
    print(
        f"| {label} | {1000 * statistics.median(before):.1f} "
        f"| {1000 * statistics.median(after):.1f} | {1000 * added:.1f} "
        f"| {statistics.median(ratios):.3f} | {medians[50]:.3f} to {medians[-50]:.3f} |",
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


def train_while_sampled():
    """One job takes turns with and without "stacks --for", which has started before the clock."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    job = subprocess.Popen(["srun", "-N2", "--idr-torch", PYTHON, "loop.py"], **pipes, **AS_USER)
    train_a_while(job)
    stacks = ["idr-torch", "stacks", "--for", "3", output_of(["squeue", "-ho", "%i"]).strip()]

    def measure(is_sampled):
        if not is_sampled:
            return sum(train_a_while(job) for _ in range(10))
        with subprocess.Popen(stacks, stdout=subprocess.DEVNULL, **AS_USER) as command:
            while output_of(["ps", "-eo", "args"]).count("py-spy record") < 2:
                assert command.poll() is None, "stacks has sampled nothing"
            return sum(train_a_while(job) for _ in range(10))

    times = time_rounds(6, measure, [(False,), (True,)])
    job.communicate()
    return times


def compare_launches(tasks):
    srun = ["srun", "-N4", f"--ntasks-per-node={tasks}"]
    no_plugin = ("", [*srun, "true"])
    sides = [no_plugin, (OURS, [*srun, "--idr-torch", "true"]), (OURS, [*srun, WATCH, "true"])]
    others = {
        "No plugin (the noise floor)": no_plugin,
        "Plugin loaded, no flag": (OURS, [*srun, "true"]),
        "Wrapper with `scontrol show hostnames`": ("", [*srun, "sh", "-c", WRAPPER]),
    }
    if tasks == 4:
        sides += others.values()
    plain, flagged, watched, *rest = time_rounds(ROUNDS, seconds, sides)
    for label, times in zip(others, rest):
        report(label, plain, times)
    report(f"`--idr-torch`, {tasks} tasks a node", plain, flagged)
    report(f"`watch`, {tasks} tasks a node, against the flag", flagged, watched)


def compare_output(label, options):
    """The shell keeps the output from this script, which would be slower than srun."""
    sides = [
        (OURS, ["sh", "-c", f"exec srun {flag} {options} seq 4000000 >/dev/null"])
        for flag in ("--idr-torch", WATCH)
    ]
    report(label, *time_rounds(8, seconds, sides))


print("| Launch | Baseline, ms | This, ms | Added, ms | Ratio | 95% interval |")
print("| --- " * 6 + "|")
compare_launches(4)
compare_launches(8)
compare_output("31 MB of output into a file under `watch`, against the flag", "-o out.%t")
compare_output("The same through srun", "")

if os.environ.get("FRAMEWORKS"):
    pathlib.Path("first.py").write_text(FIRST)
    pathlib.Path("loop.py").write_text(LOOP)
    loops = zip(*(train_in_turns() for _ in range(5)))
    report("A training loop under `watch`, against the flag", *loops)
    os.environ["PATH"] += f":{os.environ['FRAMEWORKS']}/bin"
    report("The same loop during `stacks --for`, against none", *train_while_sampled())
    torchrun = (
        f"exec {PYTHON} -m torch.distributed.run --nnodes 2 --nproc-per-node 2 --master-addr n1 "
        "--node-rank $SLURM_NODEID first.py"
    )
    launchers = [
        ("", ["srun", "-K", "-N2", "sh", "-c", torchrun]),
        (OURS, ["srun", "-K", "-N2", "--ntasks-per-node=2", "--idr-torch", PYTHON, "first.py"]),
    ]
    report("First all-reduce, against torchrun", *time_rounds(4, seconds, launchers))

"""Takes a job with two runs through faults that are drawn from a seed. Usage: soak.py [SEED]

Runs as root on the test cluster, and fails unless the run ends as one with no faults does.
"""

import collections
import json
import os
import pathlib
import random
import socket
import subprocess
import sys
import threading
import time

FRAMEWORKS = os.environ["FRAMEWORKS"]
PROGRAM = f"{FRAMEWORKS}/bin/python /run/cluster/tests/bench/soaking.py"
UV = f"{FRAMEWORKS}/../tools/bin/uv run --no-project --cache-dir uv -p {FRAMEWORKS}/bin/python"
APPTAINER = f"{FRAMEWORKS}/bin/apptainer exec --bind /usr,/run/cluster,{FRAMEWORKS} image"
SETTINGS = "restarts=99,continue=9,progress=trained,stall-limit=4,report=records"
FAULTS = ["exception"] * 12 + ["kill"] * 10 + ["hang"] * 4 + ["blocked peer"] * 4
FAULTS += ["time limit", "preemption"] * 2
FAULTS += ["restart", "upload", "lost node", "drained node", "maintenance", "absent slurmd"]
# The second run takes 2 s to save, which a requeue for the first must wait for.
NEIGHBOUR = """
trap 'sleep 2; echo saved; exit' USR1 TERM
echo began
until [ -e finished ]; do sleep 0.2; done
echo saved
"""
# If that run began first, Slurm would give the training the two other nodes, and leave no spare.
JOB = f"""#!/bin/bash
set -e
until squeue -hs -j $SLURM_JOB_ID -o %i | grep -q '[.][0-9]'; do sleep 0.1; done &&
  srun -N1 -n1 --overlap -w $SLURMD_NODENAME --idr-torch=continue=9 sh neighbour.sh >>neighbour &
srun -N2 -n2 --overlap --idr-torch={SETTINGS} {UV} {APPTAINER} bash wrapper.sh
touch finished
wait $!
"""
STEPS_BETWEEN = 30
draw = random.Random(int(sys.argv[1]) if sys.argv[1:] else 1)


def shell(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


def write(name, text):
    pathlib.Path("new").write_text(text)
    os.replace("new", name)


def lines_of(name, start=""):
    path = pathlib.Path(name)
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [line for line in lines if line.startswith(start)]


def steps():
    return [line.split() for line in lines_of("log", "trained")]


def wait_for(condition):
    """Also lifts the two minutes for which Slurm holds a requeued job."""
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline or not (shell("squeue -h") or condition()):
            sys.exit("the soak is stuck:\n" + "\n".join(lines_of("log")[-30:]))
        time.sleep(0.5)
        if shell(f"squeue -h -t PD -j {job} -o %r") in ("BeginTime", "None"):
            time.sleep(1)
            update = f"scontrol update JobId={job} TimeLimit=999 StartTime=now"
            subprocess.run(update.split(), stderr=subprocess.DEVNULL)


def set_links(node, state):
    number = 5 if node == "unlisted" else node[1:]
    shell(f"ip link set eth-{number} {state} && ip link set ib-{number} {state}")


def helper(function, node):
    """Calls one of the cluster tests' functions."""
    script = 'load() { source "$1.bash"; }; load /run/cluster/tests/cluster/helpers; "$@"'
    subprocess.run(["bash", "-c", script, "-", function, node], check=True)


def cause(fault, rank):
    """Returns once the attempt has ended."""
    attempts = len(lines_of("records"))
    nodes = steps()[-1][2].split(",")
    batch_host = shell(f"squeue -h -j {job} -o %B")
    node = next(name for name in nodes if name != batch_host)
    if fault == "drained node":
        shell(f"scontrol update NodeName={node} State=DRAIN Reason=soak")
    elif fault == "maintenance":
        shell(f"scontrol update NodeName={','.join(nodes)} State=DRAIN Reason=reboot")
    elif fault == "blocked peer":
        write("block", "")
    elif fault == "absent slurmd":
        helper("stop_slurmd", node)

    if fault in ("time limit", "maintenance"):
        shell(f"scontrol update JobId={job} EndTime=now+100")
    elif fault == "preemption":
        shell(f"as-user sbatch -p urgent -w {node} --exclusive -o /dev/null --wrap true")
    elif fault == "restart":
        step = next(
            line.split()[0]
            for line in shell(f"squeue -hs -j {job} -o '%i %j'").split("\n")
            if line.endswith(" uv")
        )
        shell(f"as-user idr-torch restart {step}")
    elif fault == "upload":
        write("upload", "")
        write("fault.1", "kill")
    elif fault == "lost node":
        bad.add(node)
        set_links(node, "down")
    else:
        write(f"fault.{rank}", fault)
    if fault == "absent slurmd":
        time.sleep(20)
        helper("start_slurmd", node)
    wait_for(lambda: len(lines_of("records")) > attempts)

    pathlib.Path("block").unlink(missing_ok=True)
    if fault == "lost node":
        set_links(node, "up")
    elif fault == "drained node":
        shell(f"scontrol update NodeName={node} State=RESUME")
    elif fault == "maintenance":
        shell(f"scontrol update NodeName={','.join(nodes)} State=RESUME")


def receive_upload():
    connection = socket.create_server(("", 2999)).accept()[0]
    uploaded.append(len(connection.makefile("rb").read()))


def train_on():
    target = len(steps()) + STEPS_BETWEEN
    wait_for(lambda: len(steps()) >= target)


bad, uploaded = set(), []
shell("scontrol create PartitionName=urgent Nodes=ALL PriorityTier=9")
write("total", str(10**9))
write("wrapper.sh", f"{PROGRAM} 0.1 | cat\nexit ${{PIPESTATUS[0]}}\n")
write("neighbour.sh", NEIGHBOUR)
write("job.sh", JOB)
for folder in ("usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", "run/cluster", FRAMEWORKS):
    os.makedirs(f"image/{folder}")
shell(
    "cp -P /bin /lib /lib64 image; cp /etc/passwd /etc/group /etc/hosts /etc/resolv.conf image/etc"
)
threading.Thread(target=receive_upload, daemon=True).start()
job = shell(
    "as-user sbatch --parsable -N3 --time=999 --signal=USR1@120 -o log --open-mode=append job.sh"
)
began = time.time()
draw.shuffle(FAULTS)
for number, fault in enumerate(FAULTS):
    train_on()
    # The ranks take turns, since a node that crashes twice in a row is meant to be left out.
    cause(fault, number % 2)
train_on()
write("total", str(int(steps()[-1][1]) + 20))
wait_for(lambda: not shell("squeue -h"))
seconds = time.time() - began

records = [json.loads(line) for line in lines_of("records")]
assert len(records) == len(FAULTS) + 1 and records[-1]["outcome"] == "completed", records[-1]
left_out = set(shell(f"scontrol show hostnames '{records[-1]['left_out']}'").split())
assert uploaded == [60_000], uploaded
assert left_out == bad, (left_out, bad)
neighbour = lines_of("neighbour")
assert len(neighbour) > 2 and neighbour == ["began", "saved"] * (len(neighbour) // 2), neighbour
assert not shell("squeue -hs; pgrep -a -u user; true")
# uv's cache and the kept records are meant to stay. OpenMP leaves a file for each killed process.
shell("rm -r uv /run/cluster/home/.local/state/idr-torch/records")
files = shell("find /run/cluster /dev/shm -user user -type f ! -name '__KMP_*' -printf '%f '")
assert sorted(files.split()) == ["checkpoint", "finished", "log", "neighbour", "records"], files
os.remove("checkpoint")
without_faults = shell(f"as-user srun -N2 --idr-torch {PROGRAM} 0 | tail -n 1")
assert without_faults == lines_of("log", "weights")[-1]

trained = sum({step[1]: float(step[3]) for step in steps()}.values())
print("| Soak | Result |\n| --- | --- |")
print(f"| Faults | {', '.join(f'{k} {n}' for k, n in collections.Counter(FAULTS).most_common())} |")
print(f"| Length | {seconds:.0f} s, for {steps()[-1][1]} steps |")
print(f"| Share of that time spent on steps that were kept | {100 * trained / seconds:.0f}% |")
print(f"| Time lost, for each fault | {(seconds - trained) / len(FAULTS):.1f} s |")

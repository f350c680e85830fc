"""Measures the work that a time limit repeats, and a run's costs. Runs as root on the cluster."""

import os
import pathlib
import re
import signal
import statistics
import subprocess
import time

LOOP = "python3 -S /run/cluster/tests/cluster/loop.py --every 300 --finish-in 1"
LAST = "last=$(ls -v ckpt-* 2>/dev/null | tail -n 1)"
# The seconds from a job's start to its limit, spread evenly over the 30 s between two saves.
LIMITS = [97, 104, 112, 119]
RESUME = "checkpoint=ckpt-*,resume=--resume {checkpoint}"
WAYS = {
    "`checkpoint=` and `resume=`": f"srun --idr-torch='continue=1,{RESUME}' {LOOP}",
    "A plain requeue": f"{LAST}; srun --idr-torch=continue=1 {LOOP} ${{last:+--resume $last}}",
}
LIGHTNING = f"""
cp /run/cluster/tests/frameworks/model.py .
cp /run/cluster/tests/frameworks/resume_lightning.py train.py
sed -i 's/auto_requeue=False//; s/nodes=2/nodes=1/; s/=20/=300/' train.py
[ -z $SLURM_RESTART_COUNT ] || sed -i s/100_000/700/ train.py
[ $SLURM_RESTART_COUNT ] || (sleep 60; scancel --signal=USR1 $SLURM_JOB_ID) &
srun --idr-torch {os.environ.get("FRAMEWORKS")}/bin/python train.py
"""


def shell(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


def submit(folder, script):
    shell(f"as-user mkdir {folder}")
    pathlib.Path(folder, "job.sh").write_text(f"#!/bin/bash\n{script}\n")
    shell(f"cd {folder} && as-user sbatch --oversubscribe -o log --open-mode=append job.sh")


def wait_for_jobs():
    """Also lifts the two minutes for which Slurm holds a requeued job."""
    while shell("squeue -h"):
        time.sleep(2)
        for job in shell("squeue -h -t PD -o %i").split():
            subprocess.run(f"scontrol update JobId={job} TimeLimit=99 StartTime=now+2".split())


def count_repeated(folder):
    log = pathlib.Path(folder, "log").read_text()
    resumed = list(re.finditer(r"(?:begins after|resumes from) (\d+)", log))[1]
    return int(re.findall(r"^step (\d+)", log[: resumed.start()], re.M)[-1]) - int(resumed[1])


def measure_repeats():
    folders = {label: [f"way{i}-{limit}" for limit in LIMITS] for i, label in enumerate(WAYS)}
    for label, script in WAYS.items():
        for folder, limit in zip(folders[label], LIMITS):
            shorten = f"scontrol update JobId=$SLURM_JOB_ID EndTime=now+{limit}"
            submit(folder, f"[ $SLURM_RESTART_COUNT ] || {shorten}\n{script}")
    if "FRAMEWORKS" in os.environ:
        folders["Lightning's own requeue, which has a handler"] = ["lightning"]
        submit("lightning", LIGHTNING)
    wait_for_jobs()
    print("| Steps repeated at a time limit | Mean | Range |\n| --- | --- | --- |")
    for label, names in folders.items():
        steps = [count_repeated(name) for name in names]
        print(f"| {label} | {statistics.mean(steps):.0f} | {min(steps)} to {max(steps)} |")


def time_launch(srun, settings):
    began = time.monotonic()
    shell(f"{srun} --idr-torch=quiet,{settings} true")
    return time.monotonic() - began


def time_looks(srun):
    """A run of one attempt looks twice, and each time measures the newest checkpoints whole."""
    for number in range(100):
        os.makedirs(f"many/{number}")
        pathlib.Path(f"many/{number}/0").write_text("shard")
        for shard in range(1, 10_000):
            os.link(f"many/{number}/0", f"many/{number}/{shard}")
    added = [
        time_launch(srun, "'checkpoint=many/*'") - time_launch(srun, "restarts=1") for _ in range(9)
    ]
    return statistics.median(added) / 2


def time_interrupt(srun):
    os.mkdir("bin")
    pathlib.Path("bin/squeue").write_text("#!/bin/sh\ntouch asked; exec sleep 99\n")
    os.chmod("bin/squeue", 0o755)
    env = {**os.environ, "PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"}
    process = subprocess.Popen([*srun.split(), "--idr-torch=restarts=1", "true"], env=env)
    while not os.path.exists("asked"):
        time.sleep(0.01)
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    process.wait()
    return time.monotonic() - began


measure_repeats()
shell("as-user salloc -Q --no-shell")
srun = f"as-user srun --jobid {shell('squeue -h -o %i')}"
print("\n| A run's costs | Result |\n| --- | --- |")
print(f"| One full look at 100 checkpoints of 10,000 files | {time_looks(srun):.2f} s |")
print(f"| From Ctrl-C to srun's exit, while Slurm hangs | {1000 * time_interrupt(srun):.0f} ms |")
shell("scancel --user=user")

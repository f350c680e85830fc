"""Measures watch and a broken network, and breaks one rank under three launchers.

Runs as root on the test cluster.
"""

import os
import pathlib
import re
import statistics
import subprocess
import time

PYTHON = os.environ.get("FRAMEWORKS", "") + "/bin/python"
FAULTY = "/run/cluster/tests/cluster/faulty.py"
PATIENCE = 20
RUNS = 9
# Each fault of faulty.py, and what a verdict must hold to have given its cause.
FAULTS = {
    "raise": ("Raises an exception", "bad shard"),
    "finally": ("Raises, destroys the group, and prints 2 s later", "bad shard"),
    "segfault": ("Segfaults", "Segmentation|SIGSEGV"),
    "kill": ("Is killed", "Killed|SIGKILL"),
    "leave": ("Calls `os._exit(0)` in the loop", "exit 0"),
    "import": ("Fails an import", "no_such_module"),
    "absent": ("Exits 0 before joining", "exit 0|exited with 0"),
    "thread": ("Raises, but a thread keeps it alive", "bad shard"),
    "sleep": ("Sleeps in its data loader", "load_batch"),
}
SIXTEEN = ["-N4", "--ntasks-per-node=4"]
FOUR = ["-N2", "--ntasks-per-node=2"]
# Each launcher, and where its verdict is: a rank, and then the text that may give the cause.
LAUNCHERS = {
    "`srun -K`": (
        ["-K", *FOUR, "--idr-torch", PYTHON],
        r"srun: error: \w+: tasks? ([\d,-]+): (.*)",
    ),
    "torchrun": (
        ["-K", "-N2", "--idr-torch", PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=2"],
        r"(?s)Root Cause.*?rank +: (\d+)(.*?)====",
    ),
    "`watch`": (
        [*FOUR, "--idr-torch=watch,grace=5,stall-limit=8", PYTHON],
        r"idr-torch: .*?ranks? ([\d,-]+) on (.*)\n$",
    ),
}


def start(*arguments):
    return subprocess.Popen(
        ["as-user", "srun", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def cancel(srun):
    subprocess.run(["scancel", "--user=user"], check=True)
    srun.communicate()
    deadline = time.monotonic() + 120
    while subprocess.check_output(["squeue", "-h"]) and time.monotonic() < deadline:
        time.sleep(0.2)


def broken_network():
    rule = "ip saddr { 10.77.0.1-10.77.0.5, 10.88.0.1-10.88.0.5 } th dport != 6818 th sport != 6818"
    table = f"table inet t {{ chain c {{ type filter hook input priority 0; {rule} drop; }}; }}"
    subprocess.run(["on", "n2", "nft", table], check=True)
    began = time.monotonic()
    srun = start("-N4", "--idr-torch", "true")
    assert "network check" in srun.stdout.readline()
    seconds = time.monotonic() - began
    cancel(srun)
    subprocess.run(["on", "n2", "nft", "flush ruleset"], check=True)
    return seconds


def supervisors():
    """For each task, our private memory in MB, and our CPU time in ten quiet seconds in ms."""
    prints = "seq 99999 >&2; seq 99999; echo up; sleep 99"
    srun = start(*SIXTEEN, "--idr-torch=watch", "sh", "-c", prints)
    for _ in range(16):
        while not srun.stdout.readline().endswith("up\n"):
            pass
    pids = subprocess.check_output(["pgrep", "-x", "idr-torch-(watch|node)"], text=True).split()

    def read(name):
        return [pathlib.Path(f"/proc/{pid}/{name}").read_text() for pid in pids]

    memory = [
        sum(map(int, re.findall(r"Private_\w+: +(\d+)", text))) for text in read("smaps_rollup")
    ]
    before = read("schedstat")
    time.sleep(10)
    cpu = [int(b.split()[0]) - int(a.split()[0]) for a, b in zip(before, read("schedstat"))]
    cancel(srun)
    return sum(memory) * 1024 / 16e6, sum(cpu) / 16e6


def looking():
    """Our share of a CPU on a node over two minutes, and the seconds that "status" takes."""
    for node in range(1, 5):
        use = "".join(f"{gpu} 94 62464 1830 4\n" for gpu in range(4))
        pathlib.Path(f"/run/cluster/nodes/n{node}/use.fail").write_text(use)
    os.environ["LD_LIBRARY_PATH"] = "/run/cluster/usr/lib/stand-in"
    os.environ["NVML_USE"] = "/run/cluster/here/use.fail"
    prints = "echo up; exec sleep 999"
    srun = start(*SIXTEEN, "--gpus-per-node=4", "--idr-torch=watch", "sh", "-c", prints)
    for _ in range(16):
        srun.stdout.readline()
    time.sleep(10)
    pids = subprocess.check_output(["pgrep", "-x", "idr-torch-(watch|node|gpus)"], text=True)

    def cpu_seconds():
        """The children that have ended, which take the looks, are only counted in clock ticks."""
        total = 0
        for pid in pids.split():
            total += int(pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
            ticks = pathlib.Path(f"/proc/{pid}/stat").read_text().split()[15:17]
            total += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return total

    before = cpu_seconds()
    time.sleep(120)
    share = (cpu_seconds() - before) / 120 / 4
    times = []
    for _ in range(5):
        began = time.monotonic()
        assert b"16 GPUs" in subprocess.check_output(["as-user", "idr-torch", "status"])
        times.append(time.monotonic() - began)
    cancel(srun)
    del os.environ["LD_LIBRARY_PATH"]
    return share, statistics.median(times)


def verdict_delay():
    srun = start(*SIXTEEN, "--idr-torch=watch", "sh", "-c", "date +at=%s.%N; exit 3")
    output = ""
    while "idr-torch:" not in output:
        line = srun.stdout.readline()
        assert line, "no verdict"
        output += line
    seconds = time.time() - max(map(float, re.findall(r"at=(\S+)", output)))
    cancel(srun)
    return seconds


def judge(fault, arguments, pattern):
    srun = start(*arguments, FAULTY, fault)
    try:
        verdict = re.search(pattern, srun.communicate(timeout=PATIENCE)[0])
    except subprocess.TimeoutExpired:
        cancel(srun)
        return "still waiting"
    if not verdict or verdict[1] != "2":
        return "another rank" if verdict else "no rank"
    return "rank and cause" if re.search(FAULTS[fault][1], verdict[2]) else "rank only"


memory, cpu = supervisors()
print("| Measure | Result |\n| --- | --- |")
print(
    f"| From srun's start until a network that drops packets is named | {broken_network():.1f} s |"
)
print(f"| Our private memory, for each task | {memory:.2f} MB |")
print(f"| Our CPU time in ten quiet seconds, for each task | {cpu:.1f} ms |")
share, seconds = looking()
print(f"| All of `watch` on a node, with its looks, as a share of one CPU | {100 * share:.2f}% |")
print(f"| `idr-torch status` | {seconds:.1f} s |")
delay = statistics.median(verdict_delay() for _ in range(RUNS))
print(f"| From the last rank's exit until the verdict | {delay:.2f} s |", flush=True)

if os.environ.get("FRAMEWORKS"):
    os.environ["PATH"] += f":{os.environ['FRAMEWORKS']}/bin"
    print(f"\n| Rank 2 | {' | '.join(LAUNCHERS)} |\n" + "| --- " * 4 + "|")
    for fault, (label, _) in FAULTS.items():
        cells = [judge(fault, *launcher) for launcher in LAUNCHERS.values()]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)

"""Counts steps, ten in a second, as a training would. Rank 0 saves them."""

import argparse
import os
import signal
import sys
import time

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--every", type=int, default=0, help="steps between two saves")
parser.add_argument("--to", default="ckpt-{}", help="the name of a save")
parser.add_argument("--resume")
parser.add_argument("--handle", nargs="*", default=[], help="signals at which it saves and leaves")
parser.add_argument("--raise-at", type=int, nargs="*", default=[], help="one step for each attempt")
parser.add_argument("--cut-at", type=int, help="the first attempt dies while it saves this step")
parser.add_argument("--finish-in", type=int, help="the attempt that finds nothing left to do")
options = parser.parse_args()
attempt, is_first = int(os.environ["IDR_TORCH_ATTEMPT"]), os.environ["RANK"] == "0"
signals = []
for name in options.handle:
    signal.signal(getattr(signal, "SIG" + name), lambda *_: signals.append(True))


def save(step):
    with open(options.to.format(step), "w") as file:
        print(step, file=file, flush=True)
        if step == options.cut_at and attempt == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        file.write(" " * 1000 + "whole")


step = 0
if options.resume:
    with open(options.resume) as file:
        number, mark = file.read().split()
    step = int(number)
print(f"attempt {attempt} begins after {step}", flush=True)
while step < options.steps and not signals and attempt != options.finish_in:
    time.sleep(0.1)
    step += 1
    if not is_first:
        continue
    print(f"step {step}/{options.steps}", flush=True)
    if options.raise_at[attempt : attempt + 1] == [step]:
        raise ValueError("bad batch")
    if options.every and step % options.every == 0:
        save(step)
if signals and is_first:
    save(step)
    print("saved", file=sys.stderr)

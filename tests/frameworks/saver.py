"""Saves slowly at a signal, and notes how often it came. The argument says what else it has."""

import multiprocessing
import os
import signal
import sys
import time

signals = []
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda *_: signals.append(True))


def train(name, batches=None):
    open(f"{os.environ['ROW']}/up.{name}", "w").close()
    while not signals:
        time.sleep(0.05)
    for _ in range(20):
        time.sleep(0.05)
        if batches:
            next(batches)
    with open(f"{os.environ['ROW']}/saved.{name}", "w") as file:
        print(len(signals), file=file)


if __name__ == "__main__":
    if sys.argv[1:] == ["workers"]:
        worker = multiprocessing.get_context("spawn").Process(target=train, args=("python",))
        worker.start()
        worker.join()
    elif sys.argv[1:] == ["pool"]:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            train("python")
            pool.close()
            pool.join()
    elif sys.argv[1:] == ["loader"]:
        from torch.utils.data import DataLoader

        batches = iter(DataLoader(range(1000), num_workers=2))
        next(batches), next(batches)
        train("python", batches)
    else:
        train("python")

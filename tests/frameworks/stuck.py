"""Each task spawns two ranks. The data loader's worker of rank 2 hangs."""

import os
import time

import torch


class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        return read_shard()


def read_shard():
    print("up\n", end="", flush=True)
    time.sleep(999)


def wait_for_others():
    print("up\n", end="", flush=True)
    time.sleep(999)


def main(index):
    if 2 * int(os.environ["RANK"]) + index == 2:
        next(
            iter(
                torch.utils.data.DataLoader(Shards(), num_workers=1, multiprocessing_context="fork")
            )
        )
    wait_for_others()


if __name__ == "__main__":
    torch.multiprocessing.spawn(main, nprocs=2)

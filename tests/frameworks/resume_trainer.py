"""A Trainer script with no handler, and no search for a checkpoint."""

import argparse

from transformers import Trainer, TrainingArguments

from model import Model, dataset  # isort: skip

parser = argparse.ArgumentParser()
parser.add_argument("--resume_from_checkpoint")
arguments = TrainingArguments(
    "out",
    max_steps=100_000,
    save_steps=20,
    save_total_limit=2,
    use_cpu=True,
    ddp_backend="gloo",
    disable_tqdm=True,
)
Trainer(Model(), arguments, train_dataset=dataset).train(parser.parse_args().resume_from_checkpoint)

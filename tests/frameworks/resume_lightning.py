"""A Lightning script with no handler, and no search for a checkpoint."""

import argparse

import pytorch_lightning as pl
from pytorch_lightning.plugins.environments import SLURMEnvironment

from model import LightningModel, loader  # isort: skip

parser = argparse.ArgumentParser()
parser.add_argument("--ckpt_path")
trainer = pl.Trainer(
    num_nodes=2,
    devices=1,
    strategy="ddp",
    max_steps=100_000,
    callbacks=[pl.callbacks.ModelCheckpoint("checkpoints", every_n_train_steps=20)],
    plugins=[SLURMEnvironment(auto_requeue=False)],
    enable_progress_bar=False,
)
trainer.fit(LightningModel(), loader, ckpt_path=parser.parse_args().ckpt_path)

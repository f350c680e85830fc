"""Hugging Face's Trainer on a tiny model. Each rank prints its place and the steps that it took."""

import torch
from transformers import Trainer, TrainingArguments


class Model(torch.nn.Linear):
    def forward(self, x):
        return {"loss": super().forward(x).square().mean()}


data = [{"x": torch.ones(2)} for _ in range(12)]
arguments = TrainingArguments(
    "out",
    use_cpu=True,
    ddp_backend="gloo",
    num_train_epochs=1,
    per_device_train_batch_size=2,
    save_strategy="no",
    disable_tqdm=True,
)
steps = Trainer(Model(2, 1), arguments, train_dataset=data).train().global_step
print(f"\nresult {arguments.process_index}/{arguments.world_size} {steps}\n", end="")

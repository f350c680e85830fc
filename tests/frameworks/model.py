"""What the programs of long runs import. The model counts its steps, and says them."""

import os
import pathlib
import sys
import time

first = True


def say(step):
    global first
    if os.environ["RANK"] == "0":
        print(f"resumes from {step - 1}\n" * first + f"step {step}\n", end="", flush=True)
    first = False
    time.sleep(0.1)


def train(steps):
    if os.path.exists("steps"):
        steps = int(pathlib.Path("steps").read_text())
    saved = pathlib.Path(f"saved.{os.environ['RANK']}")
    saved.touch()
    for step in range(saved.stat().st_size + 1, steps + 1):
        say(step)
        os.truncate(saved, step)
    return "trained"


if "torch" in sys.modules:
    import torch

    # On several CPU ranks, the Trainer loads its optimizer onto a device that PyTorch rejects.
    torch.serialization.register_package(
        0, lambda _: None, lambda storage, device: storage if device == "cpu:0" else None
    )

    def save_or_die(*arguments, save=torch.save, **options):
        """The file "cut" asks for a kill in the middle of the next save."""
        if os.environ["RANK"] == "0" and os.path.exists("cut"):
            os.remove("cut")
            os.kill(os.getpid(), 9)
        save(*arguments, **options)

    torch.save = save_or_die

    class Model(torch.nn.Linear):
        def __init__(self):
            super().__init__(2, 1)
            self.register_buffer("steps", torch.zeros(1))

        def forward(self, x):
            self.steps += 1
            say(int(self.steps))
            return {"loss": super().forward(x).square().mean()}

    def next_batch(_step):
        return torch.ones(2)

    dataset = [{"x": torch.ones(2)}] * 16
    loader = torch.utils.data.DataLoader(torch.ones(2, 2))

if "pytorch_lightning" in sys.modules:

    class LightningModel(sys.modules["pytorch_lightning"].LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            return self.model(batch)["loss"]

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

import pytorch_lightning as pl
import torch


class Line(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1, bias=False)

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch), 3 * batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.5)


model = Line()
trainer = pl.Trainer(
    accelerator="cpu", strategy="ddp", num_nodes=2, devices=2, max_epochs=3, barebones=True
)
trainer.fit(model, torch.utils.data.DataLoader(torch.linspace(-1, 1, 64)[:, None], batch_size=2))
weight = model.layer.weight.item()
print(f"result {trainer.global_rank}/{trainer.world_size} {weight:.1f}\n", end="")

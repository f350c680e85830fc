import torch
from accelerate import Accelerator

accelerator = Accelerator()
rank = accelerator.process_index
total = accelerator.reduce(torch.tensor([rank + 1]), "sum")
print(f"result {rank}/{accelerator.num_processes} {total.item()}\n", end="")
accelerator.wait_for_everyone()
accelerator.end_training()

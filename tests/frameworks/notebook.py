"""Types cells into a real IPython."""

import sys

from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in [
    open(sys.argv[1]).read(),
    "import idr_torch, torch; idr_torch.init(); total = torch.tensor([idr_torch.rank + 1])",
    "torch.distributed.all_reduce(total); place = (idr_torch.rank, idr_torch.hostname)",
    "%autopx",
    "idr_torch.notebook.push({'a': 1}, b=2); idr_torch.notebook.enable()",
    "total = total.item() + a + b",
    "%autopx",
    "print('result', idr_torch.notebook.pull('place', 'total'))",
    *sys.argv[2:],
]:
    shell.run_cell(cell).raise_error()

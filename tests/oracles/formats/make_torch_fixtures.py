"""Writes tests/fixtures/torch with PyTorch itself, which the tests do not need."""

from pathlib import Path

import torch

folder = Path(__file__).parents[2] / "fixtures/torch"
torch.save(torch.arange(6.0).reshape(3, 2).t(), folder / "transposed.pt")
numbers = torch.arange(12)
state = {
    "model": {"weight": torch.nn.Parameter(torch.tensor([1.0, -2.0], dtype=torch.bfloat16))},
    "views": [numbers[3:9:2], numbers[5].expand(2, 2)],
    "rate": 0.1,
}
torch.save(state, folder / "state.pt")

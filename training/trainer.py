"""The one training loop. It resumes from its checkpoint, and runs on a GPU where there is one."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from networks import Detector, Reader
from torch import Tensor

Batch = dict[str, Tensor]
_WARM_UP, _THAW, _DECAY = 150, 0.3, 0.6  # steps; the share after which the stem learns; the share with falling rates
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def train(
    network: Detector | Reader,
    draw: Callable[[], dict[str, np.ndarray]],
    losses: Callable[[tuple[Tensor, ...], Batch], dict[str, Tensor]],
    steps: int,
    checkpoint: Path,
) -> None:
    """Lower the sum of `losses` on fresh batches from `draw`. The checkpoint is written every 250 steps."""
    network.to(_DEVICE, memory_format=torch.channels_last).train()
    # Muon, which evens out each update's singular values, learns from fewer examples than Adam. It takes matrices, so
    # it gets flat views of the inner layers' kernels. The stem is pretrained, and the last layers are too narrow.
    named = dict(network.named_parameters())
    stem = [named.pop(name) for name in list(named) if name.startswith("stem.")]
    inner = [
        named.pop(name) for name in list(named) if named[name].ndim > 1 and not name.startswith(("head", "maps.1"))
    ]
    matrices = [_flat(weight.data) for weight in inner]
    muon = torch.optim.Muon(matrices, 2.5e-3, 0.05, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.AdamW(
        [{"params": named.values()}, {"params": stem, "lr": 3e-4}], 2e-3, weight_decay=0, fused=True
    )
    groups = [(group, group["lr"]) for optimizer in (muon, adam) for group in optimizer.param_groups]

    parts, first = {"network": network, "muon": muon, "adam": adam}, 0
    if checkpoint.exists():
        stored = torch.load(checkpoint)
        first = stored["step"]
        for name, part in parts.items():
            part.load_state_dict(stored[name])
        groups = list(zip(muon.param_groups + adam.param_groups, [rate for _, rate in groups], strict=True))

    sums: dict[str, float] = defaultdict(float)
    halves = _DEVICE == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for step in range(first + 1, steps + 1):
        for group, rate in groups:
            group["lr"] = rate * min(step / _WARM_UP, 1, (steps - step + 1) / (_DECAY * steps))
        network.stem.requires_grad_(step > _THAW * steps)
        batch = {name: torch.from_numpy(values).to(_DEVICE) for name, values in draw().items()}
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=halves):
            outputs = network(batch["pictures"])
        terms = losses(outputs, batch)
        network.zero_grad()
        sum(terms.values()).backward()
        for matrix, weight in zip(matrices, inner, strict=True):
            matrix.grad = _flat(weight.grad)
        muon.step()
        adam.step()
        for name, term in terms.items():
            sums[name] += term.item() / 250
        if step % 250 == 0 or step == steps:
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, f"{checkpoint}.new")
            Path(f"{checkpoint}.new").replace(checkpoint)
            print(time.strftime("%X"), step, *(f"{name} {value:.3f}" for name, value in sums.items()), flush=True)
            sums.clear()


def _flat(weight: Tensor) -> Tensor:
    """A kernel as a matrix on the same memory, which holds channels last."""
    return weight.movedim(1, -1).view(len(weight), -1)

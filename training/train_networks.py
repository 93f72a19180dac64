"""Train the detector or the reader: python training/train_networks.py detector|reader CLONES WORK"""

import argparse
from pathlib import Path

import cv2
import torch
from augmentation import Examples, Patches
from networks import Detector, Reader
from sprites import UNKNOWN
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid
from trainer import Batch, train

STEPS = {"detector": 15_000, "reader": 25_000}


def detector_losses(outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
    """The focal loss of Zhou and others' "Objects as Points", and the error of each crop near its centre."""
    logits, crops, heat = outputs[0][:, 0], outputs[0][:, 1:], batch["heat"]
    chance, is_centre = logits.sigmoid(), heat == 1
    missed = -((1 - chance) ** 2) * logsigmoid(logits)
    false = -(chance**2) * (1 - heat) ** 4 * logsigmoid(-logits) * batch["counted"]
    errors = (crops - batch["crops"]).abs() * heat[:, None] / heat.sum().clamp(min=1)
    return {
        "heat": torch.where(is_centre, missed, false).sum() / is_centre.sum().clamp(min=1),
        "place": errors[:, :2].sum(),
        "side": 2 * errors[:, 2].sum(),
        "direction": errors[:, 3:].sum(),
    }


def reader_losses(outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
    """Renders' depths are exact, and count for twice as much as the photos' labels."""
    landmarks, normal, joints, error, present, left, poses, _, _, mask = outputs
    hands = batch["present"] * (0.3 + 0.7 * batch["upright"])
    hands = hands / hands.sum().clamp(min=1)
    exact = hands * (0.67 + 0.67 * batch["rendered"])
    gaps = landmarks - batch["landmarks"]
    turn = (normal - batch["normal"]).norm(dim=1)
    seen = torch.where(torch.arange(22, device=joints.device) < 20, 1, batch["rendered"][:, None])  # no photo's wrist
    known = batch["mask"] != UNKNOWN
    outline = binary_cross_entropy_with_logits(mask, batch["mask"] / 255, known.float(), reduction="none")
    return {
        "places": 40 * hands @ gaps[..., :2].norm(dim=2).mean(1),
        "depths": 25 * exact @ (gaps[..., 2] - gaps[..., 2].mean(1, keepdim=True)).abs().mean(1),
        "normal": 4 * exact @ turn,
        "joints": 2.5 * exact @ ((joints - batch["joints"]).abs() * seen).mean(1),
        "error": 0.3 * hands @ (error[:, 0] - (turn.detach() + 0.03).log()).abs(),
        "present": 1.5 * binary_cross_entropy_with_logits(present[:, 0], batch["present"]),
        "left": hands @ binary_cross_entropy_with_logits(left[:, 0], batch["left"], reduction="none"),
        "poses": -0.5 * hands @ (poses.log_softmax(1) * batch["poses"]).sum(1),
        "mask": 2 * hands @ outline.mean((1, 2)),
    }


def main(
    name: str, clones: Path, work: Path, steps: int | None = None, pretrained: bool = True, batch_size: int = 96
) -> None:
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    checkpoint = work / f"{name}.pt"
    seed = torch.load(checkpoint)["step"] if checkpoint.exists() else 0  # a resumed run must draw new examples
    network = Reader() if name == "reader" else Detector()
    if pretrained:
        network.stem.load_trunk()
    if name == "reader":
        examples = Examples(work, seed)
        train(network, lambda: examples.echoed_crops(batch_size), reader_losses, steps or STEPS[name], checkpoint)
    else:
        patches = Patches(clones, work, seed)
        train(network, lambda: patches.patches(batch_size // 2), detector_losses, steps or STEPS[name], checkpoint)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=STEPS)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int)
    main(**vars(parser.parse_args()))

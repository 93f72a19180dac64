"""Turn MediaPipe's readings into labels with true depth, by a network that has learned its errors on our renders.

MediaPipe flattens curled fingers to less than half their depth, and puts knuckles where the skin shows them. A student
that copied it would do the same.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sprites import CLASSES, EXTENT, Sprites
from torch import nn

from spore.hand.crops import MARGIN, Crop

_MISREAD = 0.09  # of a hand's extent: readings whose landmarks lie further apart on average are not of the same hand


def agreed(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], list[Crop]]:
    """The mean of each hand on which two readings agree, and the crops of the other hands that either saw."""
    hands, doubtful = [], [Crop.around(np.array(hand["landmarks"])) for hand in first + second]
    for hand in first:
        for other in second:
            points = np.array([hand["landmarks"], other["landmarks"]])
            crop = Crop.around(points.mean(axis=0))
            if hand["left"] == other["left"] and _gap(*points) < _MISREAD * crop.side / MARGIN:
                hands.append({"landmarks": points.mean(axis=0), "left": hand["left"]})
                doubtful = [own for own in doubtful if abs(own.centre - crop.centre) > crop.side / 4]
                break
    return hands, doubtful


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.linalg.norm((first - second)[:, :2], axis=1).mean())


class Lifter(nn.Module):
    """From a right hand's reading in its own crop to its true landmarks there, its joints and its pose."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(63, 256), nn.GELU(), nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 63 + 22 + len(CLASSES))
        )

    def forward(self, points: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.layers(8 * points.flatten(1))
        return points + 0.1 * outputs[:, :63].view(-1, 21, 3), outputs[:, 63:85], 3 * outputs[:, 85:]

    @classmethod
    def trained(cls, work: Path, hands: list[dict[str, Any]], allowed: np.ndarray, steps: int = 6000) -> "Lifter":
        """Learn depths and poses from the probes, and poses from real `hands` with these (n, classes) `allowed`."""
        truth = Sprites.open(work / "probes").labels
        readings = [json.loads(line) for line in (work / "probes.jsonl").read_text().splitlines()]
        rows = [
            row
            for row, found in enumerate(readings)
            if found
            and found[0]["left"] == truth["left"][row]
            and _gap(found[0]["landmarks"], truth["landmarks"][row]) < 1.5 * _MISREAD * EXTENT
        ]
        probes, crops = _canonical([readings[row][0] for row in rows])
        exact = [
            crop.locate(truth["landmarks"][row], truth["left"][row]) for crop, row in zip(crops, rows, strict=True)
        ]
        targets, poses = torch.tensor(np.array(exact), dtype=torch.float32), torch.tensor(truth["poses"][rows])
        angles = torch.tensor(truth["joints"][rows])
        named = ~allowed.all(axis=1)
        real, real_poses = _canonical(hands)[0][named], torch.tensor(allowed[named], dtype=torch.float32)
        chances = (real_poses / real_poses.sum(0).clamp(min=1)).amax(1)

        torch.manual_seed(0)
        model = cls()
        optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.15, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
        for _ in range(steps):
            some, others = torch.randint(len(probes), (192,)), torch.multinomial(chances, 64, replacement=True)
            points = torch.cat([probes[some], real[others]])
            points[..., 2] *= torch.exp(0.15 * torch.randn(len(points), 1))
            # People's hands differ more than our model's do, and a broad one must not pass for a tilted one.
            builds = torch.exp(torch.randn(len(points), 1, 3) * torch.tensor([0.08, 0.08, 0]))
            lifted, joints, logits = model(points * builds + 0.006 * torch.randn_like(points))
            loss = 20 * (lifted[: len(some)] - targets[some] * builds[: len(some)]).abs().mean()
            loss += 0.5 * (joints[: len(some)] - angles[some]).abs().mean()
            loss += 0.1 * pose_loss(logits, torch.cat([poses[some], real_poses[others]])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        return model

    @torch.no_grad()
    def lift(self, hands: list[dict[str, Any]]) -> tuple[np.ndarray, ...]:
        """Each hand's landmarks in its photo's pixels, z towards the viewer; its joints; and its poses' chances."""
        points, crops = _canonical(hands)
        lifted, joints, logits = self(points)
        mirrors = np.array([[[-1 if hand["left"] else 1, 1, 1]] for hand in hands])
        landmarks = np.array([crop.place(own) for crop, own in zip(crops, lifted.numpy() * mirrors, strict=True)])
        landmarks[..., 2] -= landmarks[..., 2].mean(axis=1, keepdims=True)
        return landmarks, joints.numpy(), logits.softmax(1).numpy()


def pose_loss(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Each row's cross-entropy, where any of the `allowed` classes is right."""
    return -((logits.softmax(1) * allowed).sum(1) + 1e-6).log()


def _canonical(hands: list[dict[str, Any]]) -> tuple[torch.Tensor, list[Crop]]:
    readings = np.array([hand["landmarks"] for hand in hands]) * (1, 1, -1)
    readings[..., 2] -= readings[..., 2].mean(axis=1, keepdims=True)
    crops = [Crop.around(reading) for reading in readings]
    points = [crop.locate(own, hand["left"]) for crop, own, hand in zip(crops, readings, hands, strict=True)]
    return torch.tensor(np.array(points), dtype=torch.float32), crops

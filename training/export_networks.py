"""Write a trained network as ONNX, with 8-bit convolutions: python training/export_networks.py NAME CLONES WORK"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from augmentation import Examples, Patches
from networks import Detector, Reader, Stem
from onnxruntime import quantization
from torch.nn.functional import pad

from spore.hand.reader import READER

DATA = Path(__file__).parents[1] / "spore" / "data"
FILES = {"detector": "detector.onnx", "reader": f"{READER}.onnx"}


class Pictures(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[np.ndarray]) -> None:
        self._pictures = iter(pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"pictures": picture[None]} for picture in self._pictures), None)


def widen(stem: Stem) -> None:
    """Give the first convolution a fourth, empty channel. ONNX Runtime's quick kernel needs a multiple of four."""
    first = stem[0]
    first.weight.data = pad(first.weight.data, (0, 0, 0, 0, 0, 1))
    first.register_forward_pre_hook(lambda _, inputs: (inputs[0].movedim(1, 3) @ torch.eye(3, 4)).movedim(3, 1))


def export(name: str, clones: Path, work: Path, folder: Path = DATA, n_pictures: int = 300) -> None:
    network = Reader() if name == "reader" else Detector()
    network.load_state_dict(torch.load(work / f"{name}.pt", "cpu")["network"])
    widen(network.stem)
    batch = Examples(work, 0).crops(n_pictures) if name == "reader" else Patches(clones, work, 0).patches(n_pictures)
    pictures, exact = batch["pictures"], work / f"{name}.onnx"
    torch.onnx.export(
        network.eval(),
        (torch.from_numpy(pictures[:1]),),
        exact,
        input_names=["pictures"],
        output_names=list(network.outputs),
        dynamic_axes={"pictures": {1: "height", 2: "width"}} if name == "detector" else None,
        opset_version=17,
        dynamo=False,
    )
    quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
    quantization.quantize_static(
        exact,
        folder / FILES[name],
        Pictures(pictures),
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
        per_channel=True,
        reduce_range=True,  # weights of 7 bits, whose sums cannot overflow on a processor without VNNI
        activation_type=quantization.QuantType.QUInt8,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=FILES)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    export(**vars(parser.parse_args()))

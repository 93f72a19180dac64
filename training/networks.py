"""The detector and the reader. Both take (n, height, width, 3) BGR bytes, and start with the same pretrained stem.

Past the stem they are plain 3 x 3 convolutions, which train four times as fast on a CPU as depthwise ones.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sprites import CLASSES
from torch import Tensor, nn
from torch.nn import functional

from spore.hand.reader import SIDE

TRUNK = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
_STEM = [(3, 32, 3), (32, 32, 3), (32, 32, 1), (32, 96, 3), (96, 64, 1)]  # channels in and out, and the kernel's side


class Stem(nn.Sequential):
    """MobileNetV4's first five layers, which give 64 features for every 8 x 8 pixels."""

    def __init__(self) -> None:
        layers = [nn.Conv2d(before, after, side, (side + 1) // 2, side // 2) for before, after, side in _STEM]
        super().__init__(*(part for layer in layers for part in (layer, nn.ReLU(inplace=True))))

    def load_trunk(self) -> None:
        """Take the weights that ImageNet taught, with each normalization folded into its convolution."""
        stored = load_file(hf_hub_download(TRUNK, "model.safetensors"))
        blocks = [f"blocks.{stage}.{block}." for stage in (0, 1) for block in (0, 1)]
        names = [("conv_stem", "bn1"), *((f"{block}conv", f"{block}bn1") for block in blocks)]
        for layer, (convolution, norm) in zip(list(self)[::2], names, strict=True):
            parts = [stored[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
            layer.weight, layer.bias = nn.utils.fuse_conv_bn_weights(
                stored[f"{convolution}.weight"], None, *parts[:2], 1e-5, *parts[2:]
            )
        self[0].weight.data = self[0].weight.data.flip(1)  # it learned RGB


def convolution(before: int, after: int, side: int = 3, stride: int = 1, relu: bool = True) -> nn.Sequential:
    layers = [nn.Conv2d(before, after, side, stride, side // 2, bias=False), nn.BatchNorm2d(after)]
    return nn.Sequential(*layers, *[nn.ReLU(inplace=True)] * relu)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(convolution(channels, channels), convolution(channels, channels, relu=False))
        nn.init.constant_(self.branch[1][1].weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.branch(features)).relu_()


def stage(before: int, after: int, depth: int) -> nn.Sequential:
    """Halve the resolution."""
    return nn.Sequential(convolution(before, after, stride=2), *(Residual(after) for _ in range(depth)))


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2)


class Detector(nn.Module):
    """For every 8 x 8 pixels: the log odds of a crop's centre, the way to it, its log side, and its direction."""

    outputs = ("cells",)

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.middle, self.coarse = Stem(), stage(64, 64, 1), stage(64, 96, 2)
        self.from_coarse, self.from_middle = convolution(96, 64, 1), convolution(64, 32)
        self.from_stem = convolution(64, 32, 1)
        self.head = nn.Sequential(convolution(32, 32), nn.Conv2d(32, 6, 1))
        self.head[1].bias.data[0] = -4

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        fine = self.stem((pictures.permute(0, 3, 1, 2).float() - 116) / 58)
        middle = self.middle(fine)
        middle = middle + doubled(self.from_coarse(self.coarse(middle)))
        return (self.head(self.from_stem(fine) + doubled(self.from_middle(middle))).float(),)


class Reader(nn.Module):
    """From an upright crop to the parts of `spore.hand.reader.Sighting`.

    A heat map places each landmark. Two dense layers then see those places beside a summary of the whole crop, and
    give what needs both: depths, the normal, the joints, the side and the pose.
    """

    outputs = ("landmarks", "normal", "joints", "error", "present", "left", "poses", "embedding", "parts", "mask")

    def __init__(self) -> None:
        super().__init__()
        cells = SIDE // 8
        self.stem, self.middle, self.coarse = Stem(), stage(64, 112, 2), stage(112, 176, 1)
        self.summary = nn.Linear(176 * (cells // 4) ** 2, 192)
        self.from_coarse, self.from_middle = convolution(176, 112, 1), convolution(112, 64)
        self.from_stem = convolution(64, 64, 1)
        self.maps = nn.Sequential(convolution(64, 64), nn.Conv2d(64, 21 + 21 + 16, 1))
        self.dense = nn.Sequential(nn.Linear(192 + 63, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU())
        self.head = nn.Linear(256, 63 + 3 + 22 + 3 + len(CLASSES))
        steps = torch.linspace(-0.6, 0.6, cells)  # a little past the crop, where a landmark may lie
        self.register_buffer("places", torch.stack(torch.meshgrid(steps, -steps, indexing="xy"), -1).view(-1, 2))

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        pixels = pictures.float().flatten(1)
        pixels = functional.layer_norm(pixels, pixels.shape[1:], eps=50).view(-1, SIDE, SIDE, 3)  # evens out exposure
        fine = self.stem(pixels.permute(0, 3, 1, 2))
        middle = self.middle(fine)
        coarse, parts = self.coarse(middle), functional.avg_pool2d(middle, 2).flatten(1)
        summary = self.summary(coarse.flatten(1)).float()
        middle = self.from_middle(middle + doubled(self.from_coarse(coarse)))
        heat, depths, mask = self.maps(self.from_stem(fine) + doubled(middle)).float().split([21, 21, 16], 1)

        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            heat = heat.flatten(2).contiguous().softmax(2)
            points = torch.cat([heat @ self.places, 0.1 * (heat * depths.flatten(2)).sum(2, keepdim=True)], 2)
            embedding = self.dense(torch.cat([summary.relu(), 6 * points.flatten(1)], 1))
            shifts, *answers = self.head(embedding).split([63, 3, 22, 1, 1, 1, len(CLASSES)], 1)
        landmarks = points + 0.05 * shifts.view(-1, 21, 3)
        return landmarks, *answers, embedding, parts, functional.pixel_shuffle(mask, 4)[:, 0]

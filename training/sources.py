"""The public photos and the scanned hand that the networks learn from. None of their files is in this project.

Clone each repository into one folder, and check out the listed paths from the listed commits.
"""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """Files of a public repository. Of those that match `pattern`, every `step`-th is used."""

    repository: str
    commit: str
    pattern: str
    credit: str
    step: int = 1

    def folder(self, clones: Path) -> Path:
        return clones / self.repository.split("/")[1]

    def files(self, clones: Path) -> list[Path]:
        """Sorted, without the copies that some repositories keep, and without HaGRID's test and validation photos."""
        folder = self.folder(clones)
        held_out = {
            name for path in folder.glob("annotations/[tv][ea]*/*.json") for name in json.loads(path.read_text())
        }
        paths = {(path.parent.name, path.name): path for path in sorted(folder.glob(self.pattern))}
        if not paths:
            raise FileNotFoundError(f"{folder / self.pattern}: check it out from {self.repository} at {self.commit}")
        return [path for path in paths.values() if path.stem[:36] not in held_out][:: self.step]


_HAGRID = "Shadowfax221/553.806_Capstone_HandGesture"
_HAGRID_CREDIT = "HaGRID, Kapitanov and others; attribution and share-alike"
HANDS = {
    "hagrid_frames": Source(_HAGRID, "fc8528b5", "dataset/*/*.jpg", _HAGRID_CREDIT),
    "green_screen": Source(
        "bungabudia9-spec/H1D024006_PraktikumKB_Pertemuan8",
        "a0ca246b",
        "rps-cv-images/*/*.png",
        "Julien de la Bruère-Terreault; CC BY-SA 4.0",
        step=2,
    ),
    "rooms": Source("SubhiH/HandsDataset", "73228cb5", "images/*.jpg", "SubhiH; Apache-2.0"),
    "first_person": Source("MahmudulAlam/TI1K-Dataset", "a106887e", "t*/*.jpg", "TI1K, Mahmudul Alam; MIT"),
    "small_hands": Source(
        "emrecandir9/custom-gesture-dataset", "921f6b96", "dataset/photos/hand/*/*.jpg", "emrecandir9; MIT", step=4
    ),
    "letters": Source("thesoorajsingh/Project-S", "2f4c8d50", "data/ASL-data/*/*.jpg", "David Lee; public domain", 2),
    "two_hands": Source(
        "rhiosutoyo/Indonesian-Sign-Language-BISINDO-Hand-Sign-Detection-Dataset",
        "e1a48c6c",
        "t*/*.jpg",
        "BISINDO, rhiosutoyo; MIT",
    ),
    "hagrid_crops": Source(_HAGRID, "a7825411", "datasets/dataset_*/*/*.jpg", _HAGRID_CREDIT),
}
CLOSE_UPS = ("hagrid_crops", "green_screen")  # the others are whole frames
FACES = Source(
    "sumanvithaeadala/EthnicityDetection", "9b001ff2", "fair_face/val/*.jpg", "FairFace, Kärkkäinen and Joo; CC BY 4.0"
)
SCENES = Source("imazen/codec-corpus", "55decfe8", "CID22/CID22-512/*/*.png", "CID22, Cloudinary; CC BY-SA 4.0")
SCANNED_HAND = Source("libhand/libhand", "d4e85aea", "hand_model/ogre/hand*", "LibHand, Marin Šarić; CC BY 3.0")

"""Models in every released format still open, and give the answers that they gave when they were saved."""

from pathlib import Path

import numpy as np
import pytest

import spore
from spore.hand.finding import find_hands

MODELS = Path(__file__).with_name("models")


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.spore")), ids=lambda path: path.stem)
def test_a_released_model_gives_its_old_answers(path):
    model = spore.load(path)
    with np.load(MODELS / "answers.npz") as answers:
        methods = [key.split()[1] for key in answers if key.startswith(f"{path.stem} ")]
        assert "predict" in methods
        is_hand = isinstance(model, spore.HandEstimator)
        for method in methods:
            found, expected = (
                getattr(model, method)(answers["masks" if is_hand else "rows"]),
                answers[f"{path.stem} {method}"],
            )
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, rtol=1e-4, atol=0.5 if is_hand else 1e-6)
            else:
                np.testing.assert_array_equal(found, expected)


def test_released_joint_models_give_their_old_answers():
    with np.load(MODELS / "answers.npz") as given, np.load(MODELS / "joints" / "answers.npz") as answers:
        default, paper = (spore.load(MODELS / "joints" / f"{name}.spore") for name in ("default", "paper"))
        found = [default.read(find_hands(mask)[0], hand="right") for mask in given["masks"]]
        np.testing.assert_allclose([list(joints.angles.values()) for joints in found], answers["angles"], atol=0.5)
        np.testing.assert_allclose([joints.landmarks for joints in found], answers["landmarks"], atol=0.5)
        np.testing.assert_allclose(paper.predict(given["masks"]), answers["paper"], atol=0.5)

"""Models in every released format still open, and give the answers that they gave when they were saved."""

from pathlib import Path

import numpy as np
import pytest

import spore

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

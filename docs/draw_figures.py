"""Draw the manual's pictures into docs/images. The speed chart comes from `benchmarks/forests --chart` instead."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shap
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_diabetes

import spore

IMAGES = Path(__file__).parent / "images"


def save(figure: Figure, name: str) -> None:
    """Write a PNG with a palette, which is a third of the size."""
    figure.savefig(buffer := io.BytesIO(), dpi=100, bbox_inches="tight")
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)
    plt.close(figure)


def intervals() -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 4600)
    y = 2 * np.sin(x) + (0.1 + 0.15 * x) * rng.normal(size=len(x))
    forest = spore.DensityForest(300, min_samples_leaf=60, random_state=0).fit(x[:4000, None], y[:4000])
    line = np.linspace(0, 10, 200)[:, None]
    figure, axes = plt.subplots(figsize=(7.5, 3.4))
    axes.fill_between(line[:, 0], *forest.predict_interval(line, 0.9).T, color="#b2dfdb", label="90% interval")
    axes.plot(line, forest.predict(line), color="#00695c", label="median")
    axes.scatter(x[4000:], y[4000:], s=4, color="#444444", label="new points")
    axes.set(xlabel="feature", ylabel="target", xlim=(0, 10))
    axes.legend(loc="upper left", frameon=False, ncols=3)
    save(figure, "intervals.png")


def posterior() -> None:
    rng = np.random.default_rng(0)
    angles = rng.uniform(-40, 40, (4000, 2))
    seen = np.column_stack([np.abs(angles), angles[:, 0] * angles[:, 1] / 40]) + rng.normal(0, 3, (4000, 3))
    forest = spore.DensityForest(point="mode", random_state=0).fit(seen, angles)
    save(spore.plots.posteriors(forest.grid_, forest.predict_density([[25, 15, 9.4]]), [25, 15]), "posterior.png")


def shap_values() -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    forest = spore.ForestRegressor(min_samples_leaf=5, random_state=0).fit(X, y)
    expected = np.full(len(X), forest.expected_value_)
    explanation = shap.Explanation(forest.shap_values(X), expected, X.to_numpy(), feature_names=list(X))
    save(shap.plots.beeswarm(explanation, max_display=7, show=False).figure, "shap-beeswarm.png")
    save(shap.plots.waterfall(explanation[0], max_display=3, show=False).figure, "shap-waterfall.png")


def overlay() -> None:
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "demo.png")
        subprocess.run([sys.executable, "-m", "spore", "demo", "--joints", "-o", picture], check=True)
        demo = Image.open(picture)
        demo.crop((0, demo.height // 2, *demo.size)).save(IMAGES / "overlay.jpg", quality=85)


if __name__ == "__main__":
    for draw in (intervals, posterior, shap_values, overlay):
        draw()

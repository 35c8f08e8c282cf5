import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge

from steerable_ingest.encoders import ALIASES
from steerable_ingest.encoders.canvas import drawn_image
from steerable_ingest.encoders.network import load_timm
from steerable_probes.arrays import normalize
from steerable_probes.eraser import Eraser, combined, fit_eraser


def held_out_score(model, vectors, labels):
    half = len(vectors) // 2
    return model.fit(vectors[:half], labels[:half]).score(vectors[half:], labels[half:])


@pytest.fixture
def colored():
    chance = np.random.default_rng(0)
    colors, shapes = chance.integers(3, size=(2, 1200))
    vectors = chance.normal(size=(1200, 64)) + 4 * np.eye(64)[colors] + 4 * np.eye(64)[9 + shapes]
    return normalize(vectors @ np.linalg.qr(chance.normal(size=(64, 64)))[0]), colors, shapes


def test_erasing_color_leaves_nothing_for_a_linear_probe_and_keeps_the_shape(colored):
    vectors, colors, shapes = colored
    erased = fit_eraser(vectors, np.eye(3)[colors])(vectors)
    assert held_out_score(LogisticRegression(), vectors, colors) > 0.95  # control: it was there
    assert held_out_score(LogisticRegression(), erased, colors) < 0.42
    assert held_out_score(LogisticRegression(), erased, shapes) > 0.95


def test_combined_erasers_remove_both_attributes(colored):
    vectors, *labels = colored
    erased = combined([fit_eraser(vectors, np.eye(3)[each]) for each in labels])(vectors)
    assert all(held_out_score(LogisticRegression(), erased, each) < 0.42 for each in labels)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_two_erasers_of_the_same_thing_remove_no_more_than_one(colored, noise):
    vectors, colors, _ = colored
    moved = normalize(vectors + noise * np.random.default_rng(1).normal(size=vectors.shape))
    one, other = (fit_eraser(each, np.eye(3)[colors]) for each in (vectors, moved))
    assert combined([one, other])(vectors) == pytest.approx(one(vectors), abs=0.01)


def test_a_constant_attribute_erases_nothing(colored):
    vectors = colored[0]
    eraser = fit_eraser(vectors, np.ones((len(vectors), 2)))
    assert eraser(vectors) == pytest.approx(vectors)
    assert combined([eraser, eraser])(vectors) == pytest.approx(vectors)


def test_erasing_positions_from_dinov2_patches_as_rasa_does():
    chance, scene, model = np.random.default_rng(0), drawn_image(), load_timm(ALIASES["dinov2"])
    model.set_input_size(112)
    model.requires_grad_(False)
    views = []
    for _ in range(48):  # turned and cut at random, so that content says nothing of position
        left, top = chance.integers(40, 90, size=2)
        left, top = int(left), int(top)
        view = scene.rotate(chance.uniform(0, 360)).crop((left, top, left + 112, top + 112))
        views.append(np.asarray(view, np.float32).transpose(2, 0, 1) / 64 - 2)
    tokens = model.eval().forward_features(torch.tensor(np.array(views)))[:, 1:].numpy()
    patches = normalize(tokens.reshape(-1, 384))
    places = np.tile(np.indices((8, 8)).reshape(2, -1).T, (48, 1)).astype(np.float32)

    eraser = fit_eraser(patches[: len(patches) // 2], places[: len(patches) // 2])
    at_random = Eraser(np.linalg.qr(chance.normal(size=eraser.basis.T.shape))[0].T)
    assert held_out_score(Ridge(), at_random(patches), places) > 0.6  # control: as many other axes
    assert held_out_score(Ridge(), eraser(patches), places) < 0.15

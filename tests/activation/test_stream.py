from contextlib import suppress

import numpy as np
import pytest
import torch
from torch import nn

from steerable_probes.activation.vector import shared_scale
from steerable_probes.arrays import normalize
from steerable_probes.direction import Direction
from steerable_search.activation import (
    ProbeError,
    Residuals,
    ResidualStream,
    SteeringVector,
    fit_vector,
    largest_alpha,
)
from tests.activation.tiny import BAD, GOOD, tiny_model, tiny_tokenizer

IDS = torch.tensor([[5, 9, 7, 11]])


def any_vector(layer, width=32, seed=0, norm=1.0):
    direction = Direction(normalize(np.random.default_rng(seed).normal(size=width)))
    return SteeringVector(direction, layer, norm, auc=1.0)


class Block(nn.Linear):
    in_tuple = False

    def forward(self, hidden):
        hidden = hidden + super().forward(hidden)
        return (hidden, "attention") if self.in_tuple else hidden


class Toy(nn.Module):
    def __init__(self, in_tuple=False):
        super().__init__()
        self.blocks = nn.ModuleList([Block(32, 32), Block(32, 32)])
        self.blocks[1].in_tuple = in_tuple
        self.readout = nn.Linear(32, 5)

    def forward(self, hidden):
        output = self.blocks[1](self.blocks[0](hidden))
        if self.blocks[1].in_tuple:
            output, rest = output
            assert rest == "attention"
        return self.readout(output)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_alpha_zero_changes_nothing(dtype):
    model = tiny_model().to(dtype)
    stream, before = ResidualStream(model), model(IDS).logits
    with stream.steer((any_vector(1), 0)):
        assert torch.equal(model(IDS).logits, before)
    with stream.steer((any_vector(1), 1)):
        steered = model(IDS).logits
    assert steered.dtype == dtype and not torch.equal(steered, before)
    assert torch.equal(model(IDS).logits, before)


@pytest.mark.parametrize("in_tuple", [False, True])
def test_vectors_before_a_linear_readout_shift_it_by_alpha_w_v(in_tuple):
    model, inputs = Toy(in_tuple), torch.randn(2, 3, 32)
    first, second = any_vector(1), any_vector(1, seed=1, norm=3.0)
    with ResidualStream(model).steer((first, 0.5), (second, -2)):
        steered = model(inputs)
    total = torch.tensor(0.5 * first.direction.vector - 2 * 3.0 * second.direction.vector)
    torch.testing.assert_close(steered, model(inputs) + model.readout.weight @ total)


def test_an_exception_leaves_no_hook_behind():
    model = Toy()
    stream = ResidualStream(model)

    def hooks():
        return sum(len(module._forward_hooks) for module in model.modules())

    with pytest.raises(ZeroDivisionError), stream.steer((any_vector(0), 1), (any_vector(1), 1)):
        assert hooks() == 2
        raise ZeroDivisionError
    with pytest.raises(ProbeError, match="no layer 2"):
        stream.steer((any_vector(0), 1), (any_vector(2), 1)).__enter__()
    with pytest.raises(ProbeError, match="8 numbers"), stream.steer((any_vector(0, width=8), 1)):
        model(torch.randn(1, 3, 32))
    with pytest.raises(RuntimeError):
        stream.pooled_patches(torch.randn(1, 3, 7))
    assert hooks() == 0


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_does_not_change_a_vector(kind, side):
    stream = ResidualStream(tiny_model(kind))
    tokenizer = tiny_tokenizer(pad_token="<end>", padding_side=side)

    def read(texts, **padding):
        batch = tokenizer(texts, return_tensors="pt", **padding)
        return stream.last_tokens(batch.input_ids, batch.attention_mask)

    def unpadded(texts):
        each = [read([text]) for text in texts]
        return Residuals(np.vstack([r.states for r in each]), np.vstack([r.norms for r in each]))

    expected = fit_vector(unpadded(GOOD), unpadded(BAD))
    padded = fit_vector(read(GOOD, padding=True), read(BAD, padding="max_length", max_length=12))
    assert padded.layer == expected.layer
    np.testing.assert_allclose(padded.shift(1), expected.shift(1), atol=1e-5)


def test_the_norm_leaves_out_the_first_token_and_survives_half_precision():
    class Lookup(nn.Sequential):
        def forward(self, ids, attention_mask):
            return super().forward(ids[..., None].half().expand(-1, -1, 4))

    ids = torch.tensor([[1, 2, 60000], [60000, 40000, 0]])
    read = ResidualStream(Lookup(nn.Identity())).last_tokens(ids, torch.tensor([[1, 1, 0]] * 2))
    assert read.norms.tolist() == [[4], [80000]]


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_a_key_value_cache_does_not_change_steered_logits(kind):
    model = tiny_model(kind)
    with ResidualStream(model).steer((any_vector(1), 0.2)):
        options = {"output_logits": True, "return_dict_in_generate": True}
        cached = model.generate(IDS, max_new_tokens=3, use_cache=True, **options)
        whole = model(cached.sequences[:, :-1]).logits
    torch.testing.assert_close(torch.stack(cached.logits, dim=1), whole[:, -3:])


def noise(seed, gaps=0.0, norms=1.0):
    states = np.random.default_rng(seed).normal(size=(40, 4, 200)).astype(np.float32)
    states[..., 0] += gaps
    return Residuals(states, np.ones((40, 4), np.float32) * norms)


def test_the_layer_has_the_widest_held_out_gap_for_its_norm():
    norms = np.array([1, 1, 10, 1])
    examples = noise(0, [0, 6, 12, 9], norms), noise(1, 0, norms)
    assert fit_vector(*examples).layer == 1
    assert fit_vector(*examples).direction.vector[0] > 0.8
    assert fit_vector(*examples, layers=range(4)).layer == 3
    with pytest.raises(ProbeError, match="layers 0 to 3"):
        fit_vector(*examples, layers=[4])


def test_examples_that_differ_only_by_chance_are_refused():
    with pytest.raises(ProbeError, match="cannot tell"):
        fit_vector(noise(0), noise(1))


def share_that_passes(count, width, gap=0.0, topics=0.0, trials=300):
    chance, passed = np.random.default_rng(0), 0
    for _ in range(trials):
        sides = chance.normal(size=(2, count, 12, width))
        sides += topics * chance.normal(size=(count, 12, width))  # the same in a pair's halves
        sides[0] += gap
        with suppress(ProbeError):
            passed += bool(fit_vector(*(Residuals(s, np.ones((count, 12))) for s in sides)))
    return passed / trials


@pytest.mark.parametrize("count", [4, 8, 24])
@pytest.mark.parametrize(("width", "topics"), [(2, 0), (32, 0), (32, 2)])
def test_noise_seldom_passes_at_any_size(count, width, topics):
    assert share_that_passes(count, width, topics=topics) <= 0.05


@pytest.mark.parametrize("count", [4, 8, 24])
def test_a_difference_that_all_pairs_share_passes_at_any_size(count):
    assert share_that_passes(count, 32, gap=1, topics=1, trials=20) >= 0.95


@pytest.mark.parametrize("limit", [0.05, 0.3, 1.5])
def test_calibration_ends_just_under_the_limit(limit):
    assert limit / 1.12 < largest_alpha(lambda alpha: alpha <= limit) <= limit


def test_calibration_never_returns_an_unsound_alpha():
    with pytest.raises(ProbeError, match="spoils"):
        largest_alpha(lambda alpha: False)


def test_vectors_together_push_no_further_than_the_strongest():
    vector = any_vector(0)
    assert shared_scale([(vector, 3)]) == 1
    assert shared_scale([(vector, 1), (vector, 1)]) == pytest.approx(0.5)
    assert shared_scale([(vector, 1), (vector, -1)]) == 1
    assert shared_scale([(vector, 0.9), (vector, 0.1)]) == pytest.approx(0.9)


def test_pushes_at_different_layers_do_not_cancel():
    early, late = any_vector(0), any_vector(2, norm=50.0)
    assert shared_scale([(early, 0.4), (late, -0.4)]) == pytest.approx(0.5)

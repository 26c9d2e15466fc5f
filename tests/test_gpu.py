"""`pytest -m gpu` runs these, and the tests of the Triton back end."""

import numpy as np
import pytest
import torch

from alner import ActiveLearner, evaluate, load_model, registry
from alner import acquisition as a
from alner.loop import SimulatedOracle
from alner.taggers import MCDropout
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.linear.products import widened
from tests.taggers.samples import CITIES, fit, marginals

pytestmark = pytest.mark.gpu

NEURAL = ["bilstm_crf", "transformer_crf"]


@pytest.mark.parametrize("backend", [None, "triton"])
@pytest.mark.parametrize("name", NEURAL)
def test_a_model_from_the_gpu_is_the_same_on_the_cpu(tiny, name, backend, tmp_path):
    tagger = fit(registry.taggers[name](**tiny[name], backend=backend), CITIES)
    found = marginals(tagger, CITIES.words)
    assert (found.is_cuda, found.dtype, evaluate(CITIES, tagger.label(CITIES)).f1) == (True, torch.float32, 1)
    tagger.save(tmp_path)
    torch.testing.assert_close(
        found.cpu(), marginals(load_model(tmp_path, device="cpu"), CITIES.words), atol=0.05, rtol=0
    )


@pytest.mark.parametrize(
    ("utility", "selection"),
    [(a.BALD, a.Diverse), (a.FComplement, a.Top), (a.SequenceMargin, a.Top), (a.Margin, a.Badge)],
)
@pytest.mark.parametrize("name", [*NEURAL, "frozen_transformer_crf"])
def test_rounds(tiny, demo, name, utility, selection):
    committee = MCDropout(registry.taggers[name](**tiny[name]), 3)
    learner = ActiveLearner(demo[0], tagger=committee, utility=utility(), selection=selection())
    for _ in range(3):
        assert learner.teach(SimulatedOracle(demo[0])(learner.propose(10))) == 10
        learner.fit()


def test_the_encoders_vectors_are_the_cpus(tiny_encoder):
    on_gpu, on_cpu = (widened(Encoder(tiny_encoder, device=device).encode(CITIES.words)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.05)

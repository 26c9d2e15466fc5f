import zipfile

import numpy as np
import pytest

from alner import shipping
from alner.hints import Terms
from alner.taggers import Examples, FrozenTransformerCRF, TransformerCRF


@pytest.fixture(scope="session")
def frozen(demo, tiny_encoder):
    tagger = FrozenTransformerCRF(encoder=tiny_encoder)
    label = demo[0].types[0]
    tagger.use_hints([Terms([("Zzyzx", label), (r"/q\d+-x/", label), ("QQ", label)])])
    tagger.fit(Examples.of(demo[0].take(range(60))), np.random.default_rng(0))
    return tagger


@pytest.fixture(scope="session")
def fine_tuned(demo, tiny):
    tagger = TransformerCRF(**tiny["transformer_crf"] | {"min_steps": 80})
    tagger.fit(Examples.of(demo[0].take(range(60))), np.random.default_rng(0))
    return tagger


@pytest.fixture
def installed(tmp_path):
    """Packages a tagger, and gives the folder that Python finds the package in."""

    def install(tagger, name, **options):
        with zipfile.ZipFile(shipping.write_wheel(tagger, tmp_path / "dist", name, **options)) as wheel:
            wheel.extractall(tmp_path / "site")
        return tmp_path / "site"

    return install

import gc
import os
import re
import string
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from alner import registry
from alner.corpus import split
from alner.corpus.demo import demo_corpus
from alner.taggers import Examples, FeatureCRF
from tests.hints.chat_server import ChatStandIn

ROOT = Path(__file__).parents[1]
EXTENDING = "docs/guides/extending.md"
MAX_ID_LENGTH = 40  # characters of one parameter

gc.set_threshold(50_000)  # composing a config makes many objects, and each collection walks through torch's

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when a kernel is defined


def pytest_make_parametrize_id(val, argname):
    """Name long texts by their start, and bytes by their argument, since a compressed file's bytes hold the time.

    pytest numbers the ids that are then alike.
    """
    if isinstance(val, bytes):
        return argname
    if isinstance(val, str) and len(escaped := val.encode("unicode_escape").decode()) > MAX_ID_LENGTH:
        return f"{escaped[:MAX_ID_LENGTH]}..."
    return None


def missing(what):
    """Skip a test for want of something. In CI, nothing may be skipped so."""
    (pytest.fail if os.environ.get("ALNER_TEST_ALL") else pytest.skip)(f"{what} is missing")


def require_hub(model):
    """Skip a test if the model is neither on this machine nor within reach. Any other failure is the test's."""
    try:
        hf_hub_download(model, "config.json")
    except LocalEntryNotFoundError:
        pytest.skip("the Hugging Face Hub cannot be reached")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA GPU")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALNER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (ROOT.parent / "shared" / "corpora").is_dir():
        pytest.skip("the public corpora are not in ../shared")
    return ROOT.parent / "shared"


@pytest.fixture
def on_threads():
    def call(threads, function):
        torch.set_num_threads(threads)
        return function()

    before = torch.get_num_threads()
    yield call
    torch.set_num_threads(before)


@pytest.fixture
def file(tmp_path):
    def make(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


def blocks_in(page, language):
    return blocks_of((ROOT / page).read_text(encoding="utf-8"), language)


def blocks_of(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    """Writes the two plug-ins of the guide into the working folder, and afterwards forgets that they were known."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv(registry.PLUGINS_VARIABLE, "")
    modules = dict(zip(["my_utility", "my_tagger"], blocks_in(EXTENDING, "python"), strict=False))
    for name, code in modules.items():
        (tmp_path / f"{name}.py").write_text(code)
    for parts in (registry.utilities, registry.taggers):
        monkeypatch.setattr(parts, "_registered", {})
    yield [tmp_path / f"{name}.py" for name in modules]
    for name in modules:
        sys.modules.pop(name, None)


@pytest.fixture(scope="session")
def demo():
    """A pool and a test set."""
    return split(demo_corpus(400), share=0.25)


@pytest.fixture(scope="session")
def fitted(demo):
    """Shared: do not fit it again."""
    tagger = FeatureCRF()
    tagger.fit(Examples.of(demo[0].take(range(40))), np.random.default_rng(0))
    return tagger


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random BERT whose subwords are characters, and whose window holds 60 of them."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    characters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{c}" for c in characters)]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=64, **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tiny_encoder):
    """For each tagger, settings with which it fits in a moment."""
    brief = {"epochs": 1, "min_steps": 40, "learning_rate": 0.02, "head_learning_rate": 0.05, "dropout": 0.1}
    return defaultdict(
        dict,
        frozen_transformer_crf={"encoder": tiny_encoder},
        transformer_crf={"encoder": tiny_encoder, **brief, "learning_rate": 0.01},
        bilstm_crf={"vectors": None, "word_size": 8, "character_size": 16, "hidden_size": 16, **brief},
    )


@pytest.fixture(scope="session")
def tiny_classifier(tiny_encoder, tmp_path_factory):
    """The folder of a token classifier that takes every word with a q at its start for a LOC, and finds no PER."""
    from transformers import AutoTokenizer, BertConfig, BertForTokenClassification

    folder = tmp_path_factory.mktemp("classifier")
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tags = dict(enumerate(["O", "B-LOC", "I-LOC", "B-PER"]))
    model = BertForTokenClassification(BertConfig.from_pretrained(tiny_encoder, id2label=tags))
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights.fill_("LayerNorm.weight" in name)
        model.bert.embeddings.word_embeddings.weight[tokenizer.convert_tokens_to_ids("q"), 0] = 1
        model.classifier.weight[1, 0] = 5
        model.classifier.bias[0] = 5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def chat():
    with ChatStandIn() as server:
        yield server

"""Encoders that are not like BERT, and cards that do not work."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from alner import AlnerError
from alner.corpus import Words
from alner.taggers import devices
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.linear.products import widened

SIZES = {"vocab_size": 400, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}


def made(kind, folder, **more):
    from transformers import AutoConfig, AutoModel

    AutoModel.from_config(AutoConfig.for_model(kind, **SIZES | more)).save_pretrained(folder)
    return folder


def vectors(folder):
    return Encoder(str(folder)).encode(Words.of([["It", "rained", "."], ["word"] * 70]))


@pytest.mark.parametrize(
    ("kind", "more"), [("longformer", {"attention_window": [8, 8, 8]}), ("xlnet", {"d_head": 8, "d_inner": 8})]
)
def test_other_architectures(kind, more, tiny_encoder, tmp_path):
    for path in Path(tiny_encoder).glob("tokenizer*"):
        shutil.copy(path, tmp_path)
    assert vectors(made(kind, tmp_path, **more)).shape == (73, 32)


@pytest.fixture(params=["bert", "roberta"])
def wide_encoder(request, tiny_encoder, tmp_path):
    for path in Path(tiny_encoder).glob("tokenizer*"):
        shutil.copy(path, tmp_path)
    return Encoder(str(made(request.param, tmp_path, hidden_size=384, intermediate_size=384)), device="cpu")


def test_windows_in_one_batch_get_the_librarys_vectors_for_each(wide_encoder, demo):
    words = demo[0].take(np.arange(12)).words
    expected = []
    for window in wide_encoder.subwords.windows(words):
        states = wide_encoder.model(torch.tensor(np.array([window.ids])), output_hidden_states=True).hidden_states
        chosen = torch.cat([states[layer][0] for layer in wide_encoder.layers], -1).detach().numpy()
        expected += [part.mean(0) for part in np.split(chosen, window.edges)[1:-1]]
    np.testing.assert_allclose(widened(wide_encoder.encode(words)), expected, rtol=0.01, atol=1e-4)


def test_a_sentences_vectors_do_not_depend_on_its_batch(wide_encoder, demo):
    rows, layer = torch.randn(600, 384), torch.nn.Linear(384, 384)
    if not all(torch.equal(layer(rows[:count]), layer(rows)[:count]) for count in range(16, 200, 7)):
        pytest.skip("this processor's matrix products depend on the number of rows")
    sentences = [["a"], *demo[0].take(np.arange(20)).words]
    alone = [wide_encoder.encode(Words.of([sentence])) for sentence in sentences]
    assert np.array_equal(wide_encoder.encode(Words.of(sentences)), np.concatenate(alone))


def test_a_sentencepiece_model_alone(demo, tmp_path):
    import sentencepiece

    with (tmp_path / "spm.model").open("wb") as file:
        special = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3}
        names = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
        texts = (sentence.text for sentence in demo[0])
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=texts, model_writer=file, vocab_size=200, minloglevel=2, **special, **names
        )
    assert vectors(made("deberta-v2", tmp_path, intermediate_size=8)).shape == (73, 32)


def test_a_slow_tokenizer(tmp_path):
    from transformers import ByT5Tokenizer

    ByT5Tokenizer().save_pretrained(tmp_path)
    assert vectors(made("bert", tmp_path, intermediate_size=8)).shape == (73, 32)


def test_an_encoder_that_cannot_be_used_does_not_blame_the_network(tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"bert"', '"unheard_of"'))
    with pytest.raises(AlnerError, match="is there, but cannot be used") as raised:
        vectors(tmp_path)
    assert "network" not in str(raised.value)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this card works")
def test_a_card_whose_kernels_fail_is_passed_over_with_the_cause(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_gpu_works", devices._gpu_works.__wrapped__)
    assert devices.device_named("auto").type == "cpu" and "There is a GPU, but it fails (" in caplog.text

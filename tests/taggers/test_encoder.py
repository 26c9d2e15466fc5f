import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from alner import AlnerError, evaluate, load_model
from alner.corpus import Words
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.pretrained import ENGLISH, MULTILINGUAL
from alner.taggers.encoders.vector_cache import VectorCache
from alner.taggers.linear.products import widened
from tests.conftest import require_hub

WORDS = Words.of([["rain", "in", "Oslo"], ["sun"], ["rain", "in", "Oslo"], ["a", "b", "c", "d"]])
RNG = np.random.default_rng(0)


def test_a_vector_is_the_mean_of_the_words_subwords_in_each_layer(tiny_encoder):
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(tiny_encoder)("rain in Oslo", return_tensors="pt")
    states = torch.cat(
        AutoModel.from_pretrained(tiny_encoder)(**inputs, output_hidden_states=True).hidden_states[:2], -1
    )
    expected = torch.stack([part.mean(0) for part in states[0, 1:-1].split([4, 2, 4])]).detach().numpy()
    assert widened(Encoder(tiny_encoder, layers=[0, 1]).encode(WORDS))[:3] == pytest.approx(expected, abs=0.02)


def test_windows_fit_give_each_word_once_and_leave_context(tiny_encoder):
    words = Words.of([["abcdefgh"[: 1 + i % 8] for i in range(500)]])
    windows = list(Encoder(tiny_encoder).subwords.windows(words))
    assert max(len(window.ids) for window in windows) <= 62
    assert [size for window in windows for size in np.diff(window.edges)] == [len(word) for word in words[0]]
    assert [window.first for window in windows[1:]] == [w.first + len(w.edges) - 1 for w in windows[:-1]]
    assert all(w.edges[0] > 5 and len(w.ids) - w.edges[-1] > 5 for w in windows[1:-1])


def test_text_that_spells_a_special_token_stays_text(tiny_encoder):
    (window,) = Encoder(tiny_encoder).subwords.windows(Words.of([["[SEP]"]]))
    assert len(window.ids) == len("[sep]") + 2


def counting_cache(encoder, root):
    cache, encoded = VectorCache(Encoder(encoder), root), []
    encode = cache.encoder.encode
    cache.encoder.encode = lambda words: encoded.extend(words) or encode(words)
    return cache, encoded


def test_a_sentence_is_encoded_once_whatever_its_row_or_process(tiny_encoder, tmp_path):
    first, encoded = counting_cache(tiny_encoder, tmp_path)
    first.fill(WORDS)
    assert len(encoded) == 3
    second, encoded = counting_cache(tiny_encoder, tmp_path)
    vectors = second.sentences(Words.of([["new"], ["rain", "in", "Oslo"]]))
    assert encoded == [["new"]]
    assert np.array_equal(vectors[1], first.sentences(WORDS)[0])


def test_the_cache_deletes_what_was_used_longest_ago_and_nothing_in_use(tiny_encoder, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("alner.taggers.encoders.vector_cache._SHARD", 200)
    a, b, c = (Words.of([[letter] * 200]) for letter in "abc")
    cache, encoded = counting_cache(tiny_encoder, tmp_path)
    cache._max_bytes = 2.5 * 200 * 2 * cache.encoder.size
    for words in (a, b, a, c, a, b):
        cache.fill(words)
        time.sleep(0.01)  # for the files' times to differ
    assert [sentence[0] for sentence in encoded] == [*"abcb"]
    cache.fill(all_three := Words.of([*a, *b, *c]))
    assert len(list(tmp_path.rglob("*.arrow"))) == 2
    assert "`cache_gb`" in caplog.text
    assert list(map(len, cache.sentences(all_three))) == [200] * 3


def test_a_damaged_cache_file_is_made_again(tiny_encoder, tmp_path):
    VectorCache(Encoder(tiny_encoder), tmp_path).fill(WORDS)
    (path,) = tmp_path.rglob("*.arrow")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    VectorCache(Encoder(tiny_encoder), tmp_path).fill(WORDS)
    assert path.read_bytes() == whole


def test_a_model_follows_its_encoder_and_refuses_a_changed_one(tiny_encoder, tmp_path, demo):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    tagger = FrozenTransformerCRF(encoder=str(folder))
    tagger.fit(Examples.of(demo[0].take(range(20))), RNG)
    tagger.save(tmp_path / "model")
    expected = tagger.spans(demo[1])
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(AlnerError, match="--encoder"):
        load_model(tmp_path / "model")
    assert load_model(tmp_path / "model", encoder=str(moved)).spans(demo[1]) == expected
    (moved / "config.json").write_text((moved / "config.json").read_text().replace("gelu", "relu"))
    with pytest.raises(AlnerError, match="not those that the model was trained with"):
        load_model(tmp_path / "model", encoder=str(moved))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format version 99"),
        ({"tagger": "os.system"}, "'os.system' is unknown"),
        ({"arrays": "gone"}, "missing or damaged"),
        ({"tagset": {}}, "damaged"),
    ],
)
def test_a_model_that_cannot_be_opened(fitted, tmp_path, change, message):
    fitted.save(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps(json.loads((tmp_path / "model.json").read_text()) | change))
    with pytest.raises(AlnerError, match=message):
        load_model(tmp_path)


def test_the_language_chooses_the_encoder():
    assert [FrozenTransformerCRF(code).encoder.name for code in ("en-GB", "de")] == [ENGLISH, MULTILINGUAL]


def test_layers_must_exist(tiny_encoder):
    with pytest.raises(AlnerError, match="has the layers 0 to 2"):
        Encoder(tiny_encoder, layers=[3]).load()


def test_the_pretrained_default_learns_more_from_few_labels(demo):
    pretrained = FrozenTransformerCRF()
    require_hub(pretrained.encoder.name)
    scores = []
    for tagger in (FeatureCRF(), pretrained):
        tagger.fit(Examples.of(demo[0].take(range(30))), RNG)
        scores.append(evaluate(demo[1], tagger.label(demo[1])).f1)
    assert scores[1] > scores[0] + 0.05


def test_a_folder_without_a_tokenizer_is_refused(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    with pytest.raises(AlnerError, match="could not be downloaded or opened"):
        Encoder(str(folder)).load()


def test_a_downloaded_encoder_asks_the_hub_nothing(tiny_encoder, tmp_path, monkeypatch):
    repository = tmp_path / "models--some--encoder"
    shutil.copytree(tiny_encoder, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    connections = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.getaddrinfo", lambda *address, **_: connections.append(address) or 1 / 0)
    encoder = Encoder("some/encoder")
    assert encoder.encode(WORDS).shape == (11, 32)
    assert (encoder.revision, connections) == ("a" * 40, [])


def test_two_fillers_of_one_cache_share_the_work(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("alner.taggers.encoders.vector_cache._SHARD", 20)
    words = Words.of([[str(number), "rain"] for number in range(100)])
    (one, first), (other, second) = (counting_cache(tiny_encoder, tmp_path) for _ in range(2))
    one.encoder.load(), other.encoder.load()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda cache: cache.fill(words), (one, other)))
    assert sorted([*first, *second]) == sorted(words)
    assert np.array_equal(one.sentences(words), other.sentences(words))

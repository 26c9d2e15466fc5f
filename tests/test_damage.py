"""A stored file with a flipped bit is refused with a clear error, or made again. It never gives other results."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

from alner import ActiveLearner, Answer, Corpus, load_model, read, write
from alner.corpus import Words
from alner.errors import FileError
from alner.taggers import FeatureCRF
from alner.taggers.encoders.frozen import Encoder
from alner.taggers.encoders.vector_cache import VectorCache
from tests.taggers.samples import CITIES, fit

WORDS = Words.of([["rain", "in", "Oslo"], ["sun"], ["a", "b", "c", "d"]])


def flip(path, place, bit=0):
    content = bytearray(path.read_bytes())
    content[place] ^= 1 << bit
    path.unlink()  # whoever has it mapped keeps the old content
    path.write_bytes(content)


def damaged_copies(whole, folder, name, count=300):
    """Yield copies of a file, each in a folder of its own, with one bit flipped at a random place."""
    rng = np.random.default_rng(0)
    for place in rng.permutation(len(whole))[:count].tolist():
        path = folder / str(place) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(whole)
        flip(path, place, int(rng.integers(8)))
        yield path


def rewrite_arrow(path, change):
    batch = change(pa.ipc.open_file(path.read_bytes()).get_batch(0))
    path.unlink()
    with pa.ipc.new_file(str(path), batch.schema) as writer:
        writer.write_batch(batch)


@pytest.mark.parametrize("place", [20, -1000, -1])
def test_damaged_weights_are_refused(place, tmp_path):
    fit(FeatureCRF(), CITIES).save(tmp_path)
    (weights,) = tmp_path.glob("*.safetensors")
    flip(weights, place)
    with pytest.raises(FileError, match=f"{weights.name}: the file is damaged.*Restore it"):
        load_model(tmp_path)


def test_a_model_without_a_checksum_opens(tmp_path):
    tagger = fit(FeatureCRF(), CITIES)
    tagger.save(tmp_path)
    about = json.loads((tmp_path / "model.json").read_text())
    del about["arrays_sha256"]
    (tmp_path / "model.json").write_text(json.dumps(about))
    assert load_model(tmp_path).find_spans(CITIES) == tagger.find_spans(CITIES)


def test_a_learners_damaged_arrays_are_refused(tmp_path):
    learner = ActiveLearner(CITIES, tagger=FeatureCRF())
    learner.teach([Answer(query.id, []) for query in learner.propose(3)])
    learner.fit()
    learner.save(tmp_path / "state")
    ActiveLearner(CITIES, tagger=FeatureCRF()).load(tmp_path / "state")
    (arrays,) = (tmp_path / "state").glob("*.safetensors")
    flip(arrays, -1)
    with pytest.raises(FileError, match="does not match its checksum"):
        ActiveLearner(CITIES, tagger=FeatureCRF()).load(tmp_path / "state")


def content_of(corpus):
    sentences = [(sentence.text, sentence.spans, sentence.tokens.tolist()) for sentence in corpus]
    return corpus.kind, corpus.language, sentences, list(corpus.words), corpus.words.keys.tolist()


def test_a_pool_with_any_bit_flipped_is_refused_or_unchanged(tmp_path):
    write(CITIES, tmp_path / "pool.alner")
    expected = content_of(read(tmp_path / "pool.alner"))
    messages = []
    for path in damaged_copies((tmp_path / "pool.alner").read_bytes(), tmp_path, "pool.alner"):
        try:
            assert content_of(read(path)) == expected  # padding means nothing
        except FileError as error:
            messages.append(error.message)
    assert sum("does not match its checksum" in message for message in messages) > 50


def test_damage_is_found_at_the_end_of_a_large_pool(tmp_path):
    path = tmp_path / "pool.alner"
    write(Corpus.from_texts([f"Text {number} {'x' * 3000}" for number in range(200)]), path)
    assert len(read(path)) == 200
    flip(path, path.read_bytes().index(b"Text 199"))
    with pytest.raises(FileError, match="the pool is damaged"):
        read(path)


def test_a_pool_without_a_checksum_opens(tmp_path):
    write(CITIES, path := tmp_path / "pool.alner")
    rewrite_arrow(path, lambda batch: batch.replace_schema_metadata({"alner": batch.schema.metadata[b"alner"]}))
    assert content_of(read(path)) == content_of(CITIES)


@pytest.fixture
def cached(tiny_encoder, tmp_path):
    """An encoder, the root of a cache with `WORDS` in it, and the cache's only file."""
    cache = VectorCache(Encoder(tiny_encoder), tmp_path / "cache")
    cache.fill(WORDS)
    (path,) = cache.folder.glob("*.arrow")
    return cache.encoder, tmp_path / "cache", path


def vectors_from(encoder, root):
    return [sentence.tolist() for sentence in VectorCache(encoder, root).sentences(WORDS)]


def test_a_cache_with_any_bit_flipped_gives_the_right_vectors(cached, tmp_path, caplog):
    encoder, root, path = cached
    expected = vectors_from(encoder, root)
    for copy in damaged_copies(path.read_bytes(), tmp_path, "copy", count=150):
        path.unlink(missing_ok=True)
        shutil.copy(copy, path)
        assert vectors_from(encoder, root) == expected
    assert caplog.text.count("is damaged") > 30


def test_damaged_vectors_are_made_again_once_their_sentence_is_wanted(cached, caplog):
    encoder, root, path = cached
    whole = path.read_bytes()
    flip(path, whole.index(VectorCache(encoder, root).sentences(WORDS)[0].tobytes()))
    cache = VectorCache(encoder, root)
    cache.fill(WORDS.take(np.array([1])))
    assert not caplog.text
    cache.fill(WORDS)
    assert path.read_bytes() == whole
    assert caplog.text.count(f"{path} is damaged") == 1


def test_a_cache_without_checksums_is_used(cached, monkeypatch):
    encoder, root, path = cached
    expected = vectors_from(encoder, root)
    rewrite_arrow(path, lambda batch: batch.drop_columns("checksum"))
    monkeypatch.setattr(encoder, "encode", lambda words: pytest.fail("a sentence was encoded again"))
    assert vectors_from(encoder, root) == expected

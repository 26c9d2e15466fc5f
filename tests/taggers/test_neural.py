import gzip
import string

import numpy as np
import pytest
import torch

from alner import AlnerError, Corpus, evaluate, load_model, registry
from alner.arrays import by_length
from alner.corpus import Tagset, Words
from alner.taggers import BiLSTMCRF, Examples, TransformerCRF, devices
from alner.taggers.neural.network import Head, Network
from alner.taggers.neural.word_vectors import read_vectors, word_keys
from tests.conftest import require_hub
from tests.taggers.samples import CITIES, corpus_of, fit, marginals

RNG = np.random.default_rng(0)
STILL = {"learning_rate": 0, "head_learning_rate": 0, "min_steps": 1}


@pytest.fixture(params=["bilstm_crf", "transformer_crf"])
def new(request, tiny):
    """A network alone: the transformer is plainly fine-tuned."""
    alone = {"frozen_layers": None} if request.param == "transformer_crf" else {}
    return lambda **options: registry.taggers[request.param](**tiny[request.param] | alone | options)


@pytest.mark.parametrize(("sentences", "steps"), [(20, 200), (5000, 4 * 500)])
def test_little_data_gets_the_least_steps_and_much_gets_its_epochs(sentences, steps):
    training = BiLSTMCRF(epochs=4, min_steps=200, batch_tokens=250).training
    batches = training.batches(np.full(sentences, 25), np.zeros(sentences, dtype=bool), RNG)
    assert len(batches) == steps
    assert len(set(np.bincount(np.concatenate(batches)))) == 1


def test_known_sentences_are_only_rehearsed():
    training = BiLSTMCRF(epochs=8, min_steps=1, rehearsal=0.25).training
    batches = training.batches(RNG.integers(1, 60, 100), np.arange(100) < 70, RNG)
    assert np.bincount(np.concatenate(batches)).tolist() == [2] * 70 + [8] * 30


def test_batches_hold_like_lengths_within_their_size():
    lengths = np.append(RNG.integers(1, 60, 2000), 900)
    batches = by_length(lengths, 256, 3 * RNG.random(len(lengths)))
    padded = [len(rows) * lengths[rows].max() for rows in batches]
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert max(padded[:-1]) <= 256 < padded[-1] == 900
    assert sum(padded) < 1.1 * lengths.sum()


@pytest.mark.parametrize("warm_start", [True, False])
def test_a_warm_start_keeps_what_was_learnt_when_types_and_words_come(new, warm_start, tmp_path):
    fit(new(warm_start=warm_start), CITIES).save(tmp_path)
    more = Corpus([*CITIES.documents, *corpus_of("an otter/Animal").documents])
    assert evaluate(CITIES, fit(load_model(tmp_path, **STILL), more).label(CITIES)).f1 == warm_start


def test_a_restart_forgets_the_fits_before_it(new):
    again = fit(fit(new(warm_start=False), CITIES.take(range(3))), CITIES)
    assert torch.equal(marginals(again, CITIES.words), marginals(fit(new(), CITIES), CITIES.words))


def test_a_selection_encodes_each_sentence_once(new):
    tagger, calls = fit(new(), CITIES), []
    expected = marginals(tagger, CITIES.words)
    tagger._network.body.register_forward_hook(lambda _, inputs, __: calls.append(len(inputs[0])))
    with tagger.remembering():
        tagger.token_vectors(CITIES.words.take(np.array([4, 2])), np.array([0]))
        torch.testing.assert_close(marginals(tagger, CITIES.words), expected)
    assert sum(calls) == len(CITIES)


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA"),
        MemoryError(),
        RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_running_out_of_memory_names_the_setting(new, monkeypatch, error):
    monkeypatch.setattr(Network, "forward", lambda *_: (_ for _ in ()).throw(error))
    with pytest.raises(AlnerError, match=r"Memory ran out\. Lower `batch_tokens`"):
        fit(new(), CITIES)


def test_a_real_failure_to_allocate():
    with pytest.raises(AlnerError, match="Memory ran out"):
        fit(BiLSTMCRF(vectors=None, word_size=1 << 58), CITIES)


def test_divergence_is_explained_and_leaves_the_last_model(new):
    tagger = fit(new(), CITIES)
    before, tagger.training = marginals(tagger, CITIES.words), new(learning_rate=1e30, head_learning_rate=1e30).training
    with pytest.raises(AlnerError, match=r"Lower `learning_rate`"):
        fit(tagger, CITIES)
    assert torch.equal(marginals(tagger, CITIES.words), before)


def test_a_step_reads_no_value_from_the_device(tiny):
    """Tensors on the meta device have no values, so a round trip to the host would raise."""
    body = BiLSTMCRF(**tiny["bilstm_crf"])._body_for(CITIES.words, None)
    network = Network(body, Head(body.size, Tagset(("City",)), 0.1, None)).to("meta")
    (posterior,) = network(CITIES.words)
    posterior.log_prob(posterior.best_path()).sum().backward()
    assert posterior.marginals().is_meta
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.mark.parametrize(("frozen", "changed"), [(None, [1, 1, 1]), (0, [0, 1, 1]), (1, [0, 0, 1]), (2, [0, 0, 0])])
def test_frozen_layers_stay_and_are_not_saved_again(tiny_encoder, frozen, changed, tmp_path):
    tagger = fit(TransformerCRF(encoder=tiny_encoder, frozen_layers=frozen, min_steps=1), CITIES)
    before, after = tagger.encoder.new_model().state_dict(), tagger._network.body.model.state_dict()
    names = ["embeddings.word_embeddings.weight", *(f"encoder.layer.{i}.output.dense.weight" for i in (0, 1))]
    assert [not torch.equal(before[name], after[name]) for name in names] == changed
    assert [f"body.model.{name}" in tagger.weights() for name in names] == changed
    tagger.save(tmp_path)
    assert torch.equal(marginals(load_model(tmp_path), CITIES.words), marginals(tagger, CITIES.words))


def test_more_frozen_layers_than_there_are(tiny_encoder):
    with pytest.raises(AlnerError, match=r"model\.frozen_layers is 3"):
        TransformerCRF(encoder=tiny_encoder, frozen_layers=3).load_resources()


def test_mixed_precision_leaves_the_crf_in_float32(tiny):
    tagger, types = fit(TransformerCRF(**tiny["transformer_crf"], precision="bfloat16"), CITIES), []
    tagger.body.layers["0"].output.dense.register_forward_hook(lambda *a: types.append(a[2].dtype))
    assert (tagger.posterior(CITIES.words).emissions.dtype, types) == (torch.float32, [torch.bfloat16])
    assert evaluate(CITIES, tagger.label(CITIES)).f1 == 1


@pytest.fixture(params=["roberta", "xlm-roberta"])
def other_family(request, tmp_path):
    """A random encoder with a byte-level or a SentencePiece tokenizer."""
    import transformers as t
    from tokenizers.pre_tokenizers import ByteLevel

    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if request.param == "roberta":
        pieces = [*special, *sorted(ByteLevel.alphabet())]
        tokenizer = t.RobertaTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, merges=[])
    else:
        tokenizer = t.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in (*special, "▁", *string.ascii_letters)])
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = t.AutoConfig.for_model(request.param, vocab_size=len(tokenizer), max_position_embeddings=66, **sizes)
    torch.manual_seed(0)
    t.AutoModel.from_config(config).save_pretrained(tmp_path)
    return str(tmp_path)


def test_other_tokenizers_with_odd_words_and_windows(other_family, tiny):
    hard = corpus_of("\u200b in Oslo/City <s> 👍🏽", " ".join(["rain in Lima/City"] * 12))
    corpus = Corpus([*CITIES.documents, *hard.documents])
    tagger = fit(TransformerCRF(**tiny["transformer_crf"] | {"encoder": other_family, "min_steps": 80}), corpus)
    assert tagger.spans(corpus) == [list(sentence.spans) for sentence in corpus]
    singles = [marginals(tagger, Words.of([sentence])) for sentence in corpus.words]
    torch.testing.assert_close(marginals(tagger, corpus.words), torch.cat(singles), atol=1e-4, rtol=0)


def test_a_real_encoder_learns_from_20_sentences(demo):
    tagger = TransformerCRF(encoder="sentence-transformers/all-MiniLM-L6-v2", min_steps=30, frozen_layers=4)
    require_hub(tagger.encoder.name)
    assert evaluate(demo[1], fit(tagger, demo[0].take(range(20))).label(demo[1])).f1 > 0.4


GLOVE = "the 0.1 0.2 -3e-1\nOslo 1 2 3\noslo 9 9 9\n. . . 0 0 1\n7 1 1 1\n"


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("5 3\n" + GLOVE.replace("\n", " \n"), "word2vec.vec"),
        ("\ufeff\r\n" + GLOVE.replace("\n", "\r\n\r\n"), "windows.txt"),
        (GLOVE.replace(" ", "\t"), "tabs.tsv"),
        (gzip.compress(GLOVE.encode(), mtime=0), "glove.txt.gz"),
    ],
    ids=["word2vec", "windows", "tabs", "gzip"],
)
def test_vector_files_as_they_come(file, content, name):
    clean, other = read_vectors(file(GLOVE), 99), read_vectors(file(content, name), 99)
    assert clean.keys.tolist() == other.keys.tolist() == sorted(word_keys(["the", "OSLO", ". . .", "7"]))
    assert np.array_equal(clean.table, other.table)
    first, second, _ = clean.table[clean.keys.searchsorted(word_keys(["oslo"])[0])]
    assert second == 2 * first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2 3\nb 1 2\n", "line 2: a line must be a word and 3 numbers"),
        ("a 1 2\nb 1 2 3\n", "line 2: .* this has 3 numbers"),
        ("2 4\na 1 2 3\n", "line 2: a line must be a word and 4 numbers"),
        ("a 1 nan\n", "line 1"),
        ("a,1,2\n", "line 1: .* with spaces between"),
        (b"1 2\na \x80\xff\x00\x3f", "binary"),
        ("", "holds no vector"),
    ],
)
def test_a_vector_file_of_the_wrong_shape(file, content, message):
    with pytest.raises(AlnerError, match=rf"data\.txt.*{message}.* Set model\.vectors"):
        BiLSTMCRF(vectors=str(file(content))).load_resources()


def test_vectors_serve_words_that_no_example_had_and_travel_with_the_model(tiny, file, tmp_path):
    """Spelling tells nothing here: the words are numbered at random."""
    names = [f"w{number:03}" for number in RNG.permutation(80)]
    path = file("".join(f"{name} {i % 2} {1 - i % 2}\n" for i, name in enumerate(names)))
    train, test = (
        corpus_of(*(f"in {w}{'/City' * (i % 2)}" for i, w in enumerate(p))) for p in (names[:60], names[60:])
    )
    tagger = BiLSTMCRF(**tiny["bilstm_crf"] | {"vectors": str(path), "min_steps": 100})
    tagger.fit(Examples.of(train), RNG)
    tagger.save(tmp_path / "model")
    path.unlink()
    assert evaluate(test, load_model(tmp_path / "model").label(test)).f1 == 1


def test_a_sweeps_jobs_take_the_cpu_if_the_cards_driver_is_broken(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: pytest.fail("A card was taken."))
    monkeypatch.setattr(devices, "_gpu_works", lambda: False)
    devices.take_gpu_in_turn(1)
    assert devices.device_named("auto").type == "cpu"

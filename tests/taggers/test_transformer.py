"""The transformer that starts from the default tagger, and what makes its committee cheap."""

import pickle

import numpy as np
import pytest
import torch

from alner import ActiveLearner, AlnerError, evaluate, load_model, shipping
from alner.acquisition import BALD, Combined, Cost, Density, Entropy, Margin
from alner.loop import Monitor, Shortlist, SimulatedOracle
from alner.taggers import BiLSTMCRF, FeatureCRF, FrozenTransformerCRF, MCDropout, TransformerCRF
from alner.taggers.encoders import frozen, unpadded
from alner.taggers.neural import transformer
from alner.taggers.neural.encoder_bodies import TopLayers
from tests.taggers.samples import CITIES, corpus_of, fit, marginals


@pytest.fixture(params=["top layers", "whole encoder"])
def new(request, tiny, monkeypatch):
    """An encoder that is not like BERT runs whole at every step."""
    if request.param == "whole encoder":
        monkeypatch.setattr(TopLayers, "can_split", lambda _: False)
    return lambda **options: TransformerCRF(**tiny["transformer_crf"] | {"tuned_layers": 1} | options)


def test_its_scores_are_the_mean_of_the_default_taggers_and_the_networks(new, tiny):
    tagger = fit(new(), CITIES)
    linear = fit(FrozenTransformerCRF(**tiny["frozen_transformer_crf"]), CITIES).posterior(CITIES.words)
    network = tagger._network.head.eval()(tagger.network_vectors(CITIES.words), CITIES.words.lengths)
    posterior = tagger.posterior(CITIES.words)
    torch.testing.assert_close(posterior.emissions, (linear.emissions.float() + network.emissions) / 2)
    torch.testing.assert_close(posterior.transitions, (linear.transitions.float() + network.transitions) / 2)


def test_before_any_step_the_tuned_layers_give_the_encoders_own_vectors(new):
    tagger = fit(new(learning_rate=0), CITIES)
    own = tagger.encoder.encode(CITIES.words)[:, -16:]
    expected = torch.from_numpy(own.copy()).view(torch.bfloat16).float()
    torch.testing.assert_close(tagger.network_vectors(CITIES.words), expected, atol=0.05, rtol=0)


def test_it_is_saved_pickled_and_cloned_whole_and_without_its_frozen_layers(new, tmp_path):
    tagger = fit(new(), CITIES)
    expected = marginals(tagger, CITIES.words)
    tagger.save(tmp_path)
    clone = tagger.clone()
    assert not any("embeddings" in name or ".0." in name for name in tagger.weights())
    for other in (load_model(tmp_path), pickle.loads(pickle.dumps(tagger))):
        assert torch.equal(marginals(other, CITIES.words), expected)
    fit(tagger, corpus_of("an otter/Animal"))
    assert torch.equal(marginals(clone, CITIES.words), expected)


def test_epochs_and_dropout_passes_run_the_frozen_layers_once(tiny, monkeypatch):
    tagger, windows, run = TransformerCRF(**tiny["transformer_crf"], tuned_layers=1), [], unpadded.hidden_states
    tagger.prepare(CITIES.words)
    monkeypatch.setattr(unpadded, "hidden_states", lambda *a: windows.extend({w.first for w in a[1]}) or run(*a))
    BALD()(MCDropout(fit(tagger, CITIES)), CITIES.words, np.random.default_rng(0))
    assert len(windows) == len(CITIES)


def test_the_kept_states_stay_within_their_limit_and_change_no_result(tiny, monkeypatch):
    expected = marginals(fit(TransformerCRF(**tiny["transformer_crf"]), CITIES), CITIES.words)
    monkeypatch.setattr(frozen, "_KEPT_BYTES", 2500)
    tagger = fit(TransformerCRF(**tiny["transformer_crf"]), CITIES)
    assert torch.equal(marginals(tagger, CITIES.words), expected)
    assert 0 < len(tagger.encoder._kept) < len(CITIES)


def test_with_more_labels_it_tunes_more_layers_and_keeps_what_it_has_learnt(tiny, monkeypatch):
    monkeypatch.setattr(transformer, "_FEW_LAYERS", 1)
    tagger = fit(TransformerCRF(**tiny["transformer_crf"]), CITIES)
    before = tagger.weights()
    monkeypatch.setattr(transformer, "_MANY_TOKENS", CITIES.words.size)
    tagger.training = TransformerCRF(learning_rate=0, head_learning_rate=0, min_steps=1).training
    after = fit(tagger, CITIES).weights()
    assert list(tagger.body.layers) == ["0", "1"]
    assert len(after) > len(before)
    assert all(np.array_equal(after[name], array) for name, array in before.items())


def test_a_plainly_fine_tuned_model_predicts_as_it_did_until_the_next_fit(tiny, tmp_path):
    plain = fit(TransformerCRF(**tiny["transformer_crf"], frozen_layers=0), CITIES)
    tagger = TransformerCRF(**tiny["transformer_crf"])
    tagger.restore(plain.state())
    tagger.save(tmp_path)
    for other in (tagger, load_model(tmp_path)):
        assert other.linear_crf is None
        assert torch.equal(marginals(other, CITIES.words), marginals(plain, CITIES.words))
    assert fit(tagger, CITIES).linear_crf.is_fitted
    assert evaluate(CITIES, tagger.label(CITIES)).f1 == 1


@pytest.mark.parametrize("options", [{"frozen_layers": "two"}, {"frozen_layers": 1, "tuned_layers": 1}])
def test_settings_that_mean_nothing_are_refused(options):
    with pytest.raises(AlnerError, match="frozen_layers"):
        TransformerCRF(**options)


def learner_after_a_round(demo, model, **options):
    pool = demo[0].take(range(260))
    learner = ActiveLearner(pool, tagger=model, **options)
    learner.teach(SimulatedOracle(pool)(learner.propose(20)))
    learner.fit()
    return learner


def test_its_linear_crf_learns_from_unlabelled_text_and_selection_is_not_touched(tiny, demo):
    taught, plain = (
        learner_after_a_round(demo, TransformerCRF(**tiny["transformer_crf"]), self_training=on) for on in (True, False)
    )
    features = [len(each.tagger.linear_crf.weights()["features"]) for each in (taught, plain)]
    assert features[0] > features[1]
    assert [query.id for query in taught.rank(5)] == [query.id for query in plain.rank(5)]


@pytest.mark.parametrize(
    ("name", "options", "scored"),
    [
        ("transformer_crf", {}, 100),
        ("transformer_crf", {"candidates": None}, 240),
        ("transformer_crf", {"layers": "head"}, 100),
        ("bilstm_crf", {}, 100),
        ("bilstm_crf", {"candidates": None}, 240),
        ("bilstm_crf", {"layers": "head"}, 240),
    ],
)
def test_a_dear_committee_scores_only_what_a_plain_pass_has_picked(tiny, demo, name, options, scored):
    class Counting(BALD):
        def __call__(self, model, words, rng):
            sizes.append(len(words))
            return super().__call__(model, words, rng)

    sizes, kind = [], TransformerCRF if name == "transformer_crf" else BiLSTMCRF
    learner = learner_after_a_round(demo, MCDropout(kind(**tiny[name]), passes=2, **options), utility=Counting())
    assert len(learner.propose(5)) == 5
    assert sizes == [scored]


@pytest.mark.parametrize(
    ("options", "scored"),
    [
        ({}, [("frozen_transformer_crf", 240), ("transformer_crf", 200)]),
        ({"frozen_layers": 0}, [("transformer_crf", 240)]),
    ],
)
def test_the_linear_crf_picks_the_sentences_that_the_tuned_layers_score(tiny, demo, options, scored):
    class Counting(Entropy):
        def __call__(self, model, words, rng):
            calls.append((model.name, len(words)))
            return super().__call__(model, words, rng)

    calls = []
    learner = learner_after_a_round(demo, TransformerCRF(**tiny["transformer_crf"] | options), utility=Counting())
    assert len(learner.propose(5)) == 5
    assert calls == scored


@pytest.mark.parametrize(
    ("options", "scored"), [({"cost": Cost()}, 200), ({"utility": Combined([Margin(), Density()], "subset")}, 240)]
)
def test_only_a_score_of_each_sentence_alone_picks_candidates(tiny, demo, monkeypatch, options, scored):
    learner = learner_after_a_round(demo, TransformerCRF(**tiny["transformer_crf"]), **options)
    seen, forward = set(), TopLayers.forward
    monkeypatch.setattr(TopLayers, "forward", lambda self, words: seen.update(words.keys) or forward(self, words))
    learner.propose(5)
    assert len(seen) == scored


def test_a_shortlist_remembers_the_scores_of_sentences_that_were_no_candidates(tiny, demo):
    shortlist = Shortlist(230, rescore=0.5)
    learner = learner_after_a_round(demo, TransformerCRF(**tiny["transformer_crf"]), subsample=shortlist)
    learner.propose(5)
    assert len(shortlist.state().arrays["rows"]) == 230


def test_the_monitor_runs_the_tuned_layers_once_on_its_validation_set(tiny, demo, monkeypatch):
    seen, forward = [], TopLayers.forward
    monkeypatch.setattr(TopLayers, "forward", lambda self, words: seen.extend(words.keys) or forward(self, words))
    validation = demo[1].take(range(10))
    committee = MCDropout(TransformerCRF(**tiny["transformer_crf"]))
    learner = learner_after_a_round(demo, committee, utility=BALD(), monitor=Monitor(validation=validation))
    assert np.isin(seen, validation.words.keys).sum() == len(validation)
    assert 0 < learner.monitor.history[-1]["vsa"] <= 1


def test_a_bilstm_gets_vectors_without_a_file_and_then_needs_no_encoder(tiny, tiny_encoder, monkeypatch, tmp_path):
    tagger = BiLSTMCRF(**tiny["bilstm_crf"] | {"vectors": "auto"}, encoder=tiny_encoder)
    tagger.restore(fit(BiLSTMCRF(**tiny["bilstm_crf"]), CITIES).state())  # a model that had none
    fit(tagger, CITIES)
    assert len(tagger.weights()["body.pretrained_keys"]) == 26  # the tiny encoder's words are the letters
    tagger.save(tmp_path)
    monkeypatch.setattr("alner.taggers.neural.bilstm.Encoder", None)
    loaded = load_model(tmp_path)
    loaded.load_resources()
    assert torch.equal(marginals(loaded, CITIES.words), marginals(tagger, CITIES.words))


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_final_fit_keeps_the_texts_vectors_only_where_its_teacher_does(
    tiny_encoder, tmp_path, monkeypatch, has_cache
):
    monkeypatch.setenv("ALNER_CACHE", str(tmp_path / "everybodys"))
    teacher = FrozenTransformerCRF(encoder=tiny_encoder, cache_dir=str(tmp_path / "own")) if has_cache else FeatureCRF()
    model = shipping.fit(CITIES, kind="fine_tuned", tagger=teacher, encoder=tiny_encoder)
    assert model.linear_crf.is_fitted
    folders = {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.arrow")}
    assert folders == ({"own"} if has_cache else set())

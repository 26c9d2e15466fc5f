import numpy as np
import pytest

from alner import AlnerError
from alner import acquisition as a
from alner.acquisition.combination import RULES, ranks
from alner.corpus import Words

VALUES = np.array([[0.9, 0.9, 0.5, 0.1], [1.0, 2.0, 8.0, 4.0]])


class Given(a.Utility):
    def __init__(self, values):
        self.values = values

    def __call__(self, model, words, rng):
        return self.values


@pytest.mark.parametrize(
    ("rule", "weights", "expected"),
    [
        ("lexicographic", [1, 1], [0.75, 1, 0.5, 0.25]),
        ("subset", [0.75, 1], [0.5, 0.75, 1, 0.25]),
        ("borda", [1, 1], [2, 3, 4, 2]),
        ("maximum", [5, 1], [4.5, 4.5, 8, 4]),
        ("sum", [2, 1], [2.8, 3.8, 9, 4.2]),
        ("product", [2, 1], [0.81, 1.62, 2, 0.04]),
    ],
)
def test_rules(rule, weights, expected):
    assert RULES[rule](VALUES, np.array(weights)) == pytest.approx(expected)


def test_ties_share_their_mean_rank():
    assert ranks(np.array([5, 0, 5, 0, 0])).tolist() == [0.9, 0.4, 0.9, 0.4, 0.4]


def test_an_order_takes_the_first_criterions_values_and_ignores_the_others_scale():
    for factor in (1, 1e6):
        criteria = [Given(np.array([0.4, 0.3, 0.2, 0.0])), Given(factor * np.array([1.0, 4, 3, 2]))]
        assert a.Combined(criteria, "sum", [1, 1.5])(None, None, None) == pytest.approx([0.2, 0.4, 0.3, 0], abs=1e-8)


def test_density_prefers_what_the_pool_has_much_of(fitted):
    words = Words.of([["strange", "outlier"], *(["we", "saw", "otters", str(i)] for i in range(20))])
    assert a.Density()(fitted, words, np.random.default_rng(0)).argmin() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criteria": ["margin", "price"]}, "`criteria` is 'price'"),
        ({"criteria": []}, "0 criteria"),
        ({"weights": [1]}, "one weight for each"),
        ({"weights": [1, -1]}, "negative"),
        ({"rule": "subset", "weights": [2, 1]}, "shares"),
    ],
)
def test_misuse_is_explained(options, message):
    with pytest.raises(AlnerError, match=message):
        a.combined(**{"criteria": ["margin", "density"]} | options)


def test_a_preferred_aggregate_reaches_the_criteria_that_have_none_of_their_own():
    combined = a.Combined([a.Margin(), a.Entropy("max"), a.Density()])
    assert [criterion.aggregate for criterion in combined.preferring("sum").criteria[:2]] == ["sum", "max"]
    assert combined.criteria[0].aggregate == "auto"

import json
import pickle
import random
import re
import time
import zlib
from itertools import count

import numpy as np
import pytest
import regex
import spacy

from alner import AlnerError, Corpus
from alner.hints import Terms, read_terms, spacy_patterns
from alner.hints.expressions import Expression
from alner.storage import Checkpoint
from tests.hints.samples import marked

HUGE = "(?x)((a{ 200}){ 200}){ 60}"
TEXT = (
    "😀 Dr. Müller paid 1,200 € to the the Ünïon of Москва, (555) 123 or ٣٤٥\u00a0km; ΣΊΣΥΦΟΣ 北京市 a{x} a#b \ud800 "
    "DE89 3704 0044 0532 0130 00 x-ray naïve é\n"
)


def stored(*terms):
    packed = np.frombuffer(zlib.compress(json.dumps([[term, "X"] for term in terms]).encode()), dtype=np.uint8)
    return Terms.restored(Checkpoint({"kind": "terms", "name": "old", "types": None}, {"terms": packed}))


@pytest.mark.parametrize(
    "source",
    [
        *(r"\w+", r"\d+\s\w+", r"\b\w{5}\b", r"\B[^\W\d]+", r"(?i)МОСКВА|σίσυφος", r"\p{Lu}\p{Ll}+", r"\p{Han}+市"),
        *(r"(?a)\b\w+", r"[[:upper:]]{2,}", r"[]a-c]+", r"\N{EURO SIGN}|\u00e9|\x44\162", r"a{x}", r"\S{,3}?a", "."),
        *(r"(?<=Dr\. )\w+", r"(?<!\w+ )\w+", r"\d+(?= ?€)", r"\b(?!the)\w+", r"^\S+|\S+$", r"\m\w\M", r"\w++\W"),
        *(r"\b(\w+) \1\b", r"(?i)(?P<a>\w)\w*(?P=a)", r"(\()?\d{3}(?(1)\))", r"(?>\w|\w+)\W", r"\w{1,5000}"),
        *("(?x) \\d { 2, 4 } [ ] # digits\n \\d+ ?", r"(?x: a \# b ) ", r"D(?#octor)r", r"d(?i)R|M(?i:Ü)l", r"\d*"),
        r"[A-Z]{2}\d{2} ?\d{4} ?\d{4} ?\d{4} ?\d{4} ?\d{2}(?: ?\d{4}){0,2}\d{0,30}[A-Z]{0,11}x{0}(?:\d{10}\d{12})?",
    ],
)
def test_an_expression_matches_what_a_backtracking_engine_does(source):
    expected = [match.span() for match in regex.finditer(source, TEXT)]
    assert expected
    assert list(Expression(source).matches(TEXT)) == expected


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "a", "é", " ", r"\w", r"\W", "[^a]", ".", r"\b", "$", "(?<=a)", "(?<!é )", ""])
    first, second = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    repeat = rng.choice(["?", "*", "+", "{2}", "{1,3}", "{2,}"]) + rng.choice(["", "?"])
    forms = [first + second] * 3 + [f"(?:{first}|{second})", f"(?:{first}){repeat}"] * 2
    return rng.choice([*forms, f"(?={first})", f"(?!{first})", f"(?>{first})"])


def test_random_expressions_match_as_in_python():
    rng = random.Random(0)
    for _ in range(1500):
        source = rng.choice(["", "", r"(\w+)", "(a|é )"]) + random_expression(rng, 5)
        source += r"\1" * (source.startswith(("(\\", "(a")) and rng.random() < 0.7)
        expression = Expression(source)
        for _ in range(4):
            text = "".join(rng.choices("aaé -", k=rng.randrange(12)))
            assert list(expression.matches(text)) == [m.span() for m in re.finditer(source, text)], (source, text)


@pytest.mark.parametrize("term", ["/(a|aa)+b(?:c|d)/", r"/\b(?=(a|aa)+b[cd])\w+/", r"/(a|aa)+\1*b(?<=b)(?!\b)\w/"])
def test_neither_a_hard_text_nor_a_pause_switches_a_pattern_off(term, monkeypatch):
    for clock in ("process_time", "monotonic"):
        monkeypatch.setattr(time, clock, count(step=1000).__next__)
    terms = Terms({term: "X"})
    assert marked(terms, "a" * 90 + "b or aabc", "aabc") == [[("aabc", "X")]] * 2
    assert terms.problem == ""


def test_a_text_with_too_many_ways_to_match_costs_only_itself():
    terms = Terms({r"/(a*)(a*)(a*)\1\2\3b(?=!)/": "X", "Oslo": "X"})
    assert marked(terms, "a" * 200 + "b in Oslo", "aab!") == [[("Oslo", "X")], [("aab", "X")]]
    assert "too many ways" in terms.problem


def test_offsets_count_code_points_and_a_match_keeps_to_tokens():
    assert marked(Terms({r"/\w+ов/": "X"}), "😀 Иванов и Петрова") == [("Иванов", "X")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (HUGE, "too large"),
        ("(" * 30 + "ab" + ")+" * 30, "too large"),
        ("(?:Oslo){e<=1}", "no bound"),
        (r"\((?R)?\)", "no bound"),
        (r"(a)\2", "is invalid"),
    ],
)
def test_what_has_no_bound_is_refused(source, message):
    for term in (f"/{source}/", [{"TEXT": {"REGEX": source}}]):
        with pytest.raises(AlnerError, match=message):
            Terms([(term, "X")])


def test_a_stored_list_keeps_every_pattern_also_in_a_pickle():
    terms = stored(f"/{HUGE}/", "/(?:Oslo){s<=1}/", r"/(?<=Dr )\w+/", [{"TEXT": {"REGEX": r"^r\Ks\d"}}])
    for each in (terms, pickle.loads(pickle.dumps(terms))):
        assert [text for text, _ in marked(each, "Dr Åse saw aaa rs1 in Osla")] == ["Åse", "rs1", "Osla"]


WORDS = [
    "Dr.",
    "Lind",
    "lind",
    "COVID-19",
    "C++",
    "don't",
    "10km",
    "$",
    "40",
    "a@b.org",
    "U.S.",
    "New",
    "new",
    "(x)",
    "-",
]


def random_pattern(rng):
    if rng.random() < 0.2:
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 2)))
    word = rng.choice(WORDS)
    conditions = [{"TEXT": word}, {"ORTH": word}, {"lower": word.lower()}, {"LOWER": word}, {"LOWER": "km"}, {}]
    conditions += [
        {"LIKE_EMAIL": True},
        {"IS_CURRENCY": True},
        {"LIKE_NUM": True},
        {"IS_TITLE": True},
        {"SHAPE": "Xxxx"},
    ]
    conditions += [{"TEXT": {"REGEX": r"^[A-Z]\w*\.?$"}}, {"LOWER": {"IN": ["covid-19", "n't"]}}, {"LENGTH": {">=": 4}}]
    operators = [{}, {}, {}, {}, {"OP": "?"}, {"OP": "+"}, {"OP": "!"}, {"OP": "{1,2}"}]
    return [rng.choice(conditions) | rng.choice(operators) for _ in range(rng.randint(1, 3))]


def test_a_file_of_spacys_patterns_matches_what_its_entity_ruler_does(file):
    rng, nlp, matches = random.Random(0), spacy.blank("en"), 0
    ruler = nlp.add_pipe("entity_ruler")
    for _ in range(25):
        patterns = [{"label": "X", "pattern": random_pattern(rng)} for _ in range(3)]
        ruler.clear()
        ruler.add_patterns(patterns)
        terms = read_terms(file("\n".join(map(json.dumps, patterns)), "a.jsonl"))
        corpus = Corpus.from_texts([" ".join(rng.choices(WORDS, k=9)) for _ in range(12)], "en")
        for sentence, found in zip(corpus, terms.find_spans(corpus), strict=True):
            expected = [(entity.start_char, entity.end_char) for entity in nlp(sentence.text).ents]
            assert [span[:2] for span in found] == expected, (patterns, sentence.text)
            matches += len(expected)
    assert matches > 300


def test_spacys_patterns_keep_their_labels_beside_names_and_their_language_in_a_state():
    terms = Terms([([{"TEXT": "z.B."}], "Short"), ({"phrase": "Bank"}, "Firm"), ("alte bank", "Place")])
    corpus = Corpus.from_texts(["Die Bank ist z.B. keine bank und keine Alte Bank"], "de")
    assert [span.label for span in terms.find_spans(corpus)[0]] == ["Firm", "Short", "Place"]
    assert Terms.restored(terms.state()).language == "de"


def test_without_spacy_a_stored_list_opens_and_a_new_one_names_the_remedy(monkeypatch):
    monkeypatch.setattr(spacy_patterns, "find_spec", lambda _: None)
    spacy_patterns.require_spacy.cache_clear()
    old = stored([{"IS_TITLE": True}])
    for work in (old.load_resources, lambda: Terms([([{"IS_TITLE": True}], "X")])):
        with pytest.raises(AlnerError, match="pip install spacy"):
            work()

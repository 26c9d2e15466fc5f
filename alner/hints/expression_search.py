"""Matching what RE2 cannot: look-arounds, back-references, and word boundaries in any script.

The search goes depth first, so it finds the match that Python's `re` finds. Unlike that, it enters no state twice,
which leaves a nested repeat no way to take exponential time.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from alner.corpus.document import Range
from alner.hints.expression_syntax import (
    Anchor,
    Atomic,
    Character,
    Choice,
    Conditional,
    Group,
    LookAround,
    Node,
    Reference,
    Repeat,
    Series,
    Syntax,
    children,
)

_STEPS_A_CHARACTER = 1000
_MAX_STEPS = 2_000_000  # for one text, which bounds the memory
_END = 0  # the step at which a match is complete


class TooManySteps(Exception):
    """This text offers the expression too many ways to match. That is so on every machine and at every try."""


class _Step(NamedTuple):
    """What to do at a place in the text. `following` and `inner` are places in the list of steps."""

    kind: str
    node: Any = None
    following: int = _END
    inner: tuple[int, ...] = ()
    direction: int = 1  # -1 inside a look-behind


class _State(NamedTuple):
    step: int
    at: int
    rounds: tuple[int, ...] = ()
    """For each repeat that it is inside, how often the body has been begun."""
    empty_rounds: int = 0
    """How many of the innermost of those have taken no character in their present round."""
    groups: tuple[tuple[int, int, int], ...] = ()
    """For each group that is referred to: where it was last opened, and the start and the end of its last match."""


@lru_cache(maxsize=4096)
def compiled_piece(source: str, flags: str) -> Any:
    """Compile a `Character` or an `Anchor` of a tree."""
    return regex.compile(f"(?{flags}){source}" if flags else source)


class Program:
    """An expression as a list of steps."""

    def __init__(self, syntax: Syntax) -> None:
        numbers = {name: syntax.numbers.get(name.lstrip("0"), 0) for name in _referred_to(syntax.tree)}
        self._kept = sorted(set(numbers.values()))
        self.slots = {name: self._kept.index(number) for name, number in numbers.items()}
        """Where a state has each group that is referred to."""
        self.steps = [_Step("end")]
        self._first = self._add(syntax.tree, _END, 1)

    def matches(self, text: str, starts: Iterable[int]) -> Iterator[Range]:
        """Yield the matches that `re.finditer` would, given ascending places among which they all start.

        Raises:
            TooManySteps: If the work grows much faster than the text, as it can with back-references.
        """
        search = _Search(self, text)
        groups = ((-1, -1, -1),) * len(self._kept)
        end = 0
        for start in starts:
            if start < end:
                continue
            first = _State(self._first, start, groups=groups)
            found = search.first_match(first)
            if found and found.at == start:
                yield start, start
                found = search.first_match(first, not_ending_at=start)
            if found:
                end = found.at
                yield start, end

    def _add(self, node: Node, following: int, direction: int) -> int:
        """Add the steps that match a node and then go on with `following`. Return the first of them."""
        if isinstance(node, Series):
            for part in node.parts[::-direction]:
                following = self._add(part, following, direction)
            return following
        if isinstance(node, Choice) and len(node.parts) == 1:
            return self._add(node.parts[0], following, direction)
        if isinstance(node, Choice | Conditional):
            inner = tuple(self._add(part, following, direction) for part in node.parts)
            return self._append(_Step("choice" if isinstance(node, Choice) else "conditional", node, inner=inner))
        if isinstance(node, Repeat):
            loop = self._append(_Step("loop"))
            self.steps[loop] = _Step("loop", node, following, (self._add(node.body, loop, direction),))
            return self._append(_Step("repeat", following=loop))
        if isinstance(node, Group):
            if node.number not in self._kept:
                return self._add(node.body, following, direction)
            slot = self._kept.index(node.number)
            body = self._add(node.body, self._append(_Step("close", slot, following)), direction)
            return self._append(_Step("open", slot, body))
        if isinstance(node, LookAround):
            body = self._add(node.body, _END, -1 if node.is_behind else 1)
            return self._append(_Step("look", node, following, (body,)))
        if isinstance(node, Atomic):
            return self._append(_Step("atomic", node, following, (self._add(node.body, _END, direction),)))
        if isinstance(node, Character | Anchor):
            kind = "character" if isinstance(node, Character) else "anchor"
            return self._append(_Step(kind, compiled_piece(node.source, node.flags), following, (), direction))
        return self._append(_Step("reference", node, following, (), direction))

    def _append(self, step: _Step) -> int:
        self.steps.append(step)
        return len(self.steps) - 1


class _Search:
    """A program's work on one text."""

    def __init__(self, program: Program, text: str) -> None:
        self._program = program
        self._text = text
        self._steps_left = min(_STEPS_A_CHARACTER * (len(text) + 1), _MAX_STEPS)
        self._failed: defaultdict[int, set[_State]] = defaultdict(set)  # by the first step of a search

    def first_match(self, first: _State, not_ending_at: int = -1) -> _State | None:
        """Return the state in which the preferred match from `first` ends, if there is one."""
        entered = self._failed[first.step] if not_ending_at < 0 else set()
        waiting = [first]
        while waiting:
            state = waiting.pop()
            if state in entered:
                continue
            entered.add(state)
            self._steps_left -= 1
            if self._steps_left < 0:
                raise TooManySteps
            if state.step != _END:
                waiting += reversed(self._successors(state))
            elif state.at != not_ending_at:
                entered.clear()  # not all of them have failed
                return state
        return None

    def _successors(self, state: _State) -> list[_State]:
        """The states that can come next, with the preferred one first."""
        kind, node, following, inner, direction = step = self._program.steps[state.step]
        _, at, rounds, empty_rounds, groups = state
        if kind == "character":
            place = at if direction > 0 else at - 1
            fits = place >= 0 and node.match(self._text, place)
            return [_State(following, at + direction, rounds, 0, groups)] if fits else []
        if kind == "anchor":
            return [_State(following, *state[1:])] if node.match(self._text, at) else []
        if kind == "choice":
            return [_State(part, *state[1:]) for part in inner]
        if kind == "repeat":
            return [_State(following, at, (*rounds, 0), empty_rounds, groups)]
        if kind == "loop":
            return _round_or_exit(step, state)
        if kind in ("look", "atomic"):
            return self._after_inner_search(step, state)
        if kind in ("open", "close"):
            opened, start, end = groups[node]
            group = (at, start, end) if kind == "open" else (-1, min(opened, at), max(opened, at))
            return [_State(following, at, rounds, empty_rounds, (*groups[:node], group, *groups[node + 1 :]))]
        _, start, end = groups[self._program.slots[node.group]]
        if kind == "conditional":
            return [_State(inner[0] if start >= 0 else inner[1], *state[1:])]
        return self._after_text(step, state, self._text[start:end]) if start >= 0 else []

    def _after_inner_search(self, step: _Step, state: _State) -> list[_State]:
        found = self.first_match(_State(step.inner[0], state.at, groups=state.groups))
        if step.kind == "look" and step.node.is_negative:
            return [] if found else [state._replace(step=step.following)]
        if not found:
            return []
        end = found.at if step.kind == "atomic" else state.at
        return [_moved(state._replace(groups=found.groups), step.following, end)]

    def _after_text(self, step: _Step, state: _State, wanted: str) -> list[_State]:
        end = state.at + step.direction * len(wanted)
        here = self._text[min(state.at, end) : max(state.at, end)]
        is_same = here.casefold() == wanted.casefold() if "i" in step.node.flags else here == wanted
        return [_moved(state, step.following, end)] if is_same and 0 <= end <= len(self._text) else []


def _moved(state: _State, step: int, at: int) -> _State:
    return state._replace(step=step, at=at, empty_rounds=state.empty_rounds if at == state.at else 0)


def _round_or_exit(step: _Step, state: _State) -> list[_State]:
    """Once a repeat has its fewest rounds, one that took no character is its last."""
    repeat: Repeat = step.node
    _, at, (*outer, done), empty_rounds, groups = state
    was_empty = done > 0 and empty_rounds > 0
    empty_rounds -= was_empty
    counted = done + 1 if repeat.most < math.inf else min(done, repeat.fewest) + 1  # later rounds are all alike
    again = _State(step.inner[0], at, (*outer, counted), empty_rounds + 1, groups)
    if done < repeat.fewest:
        return [again]
    leave = _State(step.following, at, tuple(outer), empty_rounds, groups)
    if done >= repeat.most or (was_empty and done > repeat.fewest):
        return [leave]
    return [leave, again] if repeat.is_lazy else [again, leave]


def _referred_to(node: Node) -> Iterator[str]:
    if isinstance(node, Reference | Conditional):
        yield node.group
    for child in children(node):
        yield from _referred_to(child)

"""Every path of a sentence, listed in plain Python. It shares no code with what it checks."""

import itertools
import math


class Enumeration:
    def __init__(self, emissions, transitions, start, end):
        self.length, self.tags = len(emissions), len(start)
        scores = {}
        for path in itertools.product(range(self.tags), repeat=self.length):
            steps = [transitions[a][b] for a, b in itertools.pairwise(path)]
            scores[path] = sum([start[path[0]], *steps, end[path[-1]], *(emissions[t][y] for t, y in enumerate(path))])
        self.log_z = log_sum_exp(scores.values())
        self.log_p = {path: score - self.log_z for path, score in scores.items() if score > -math.inf}

    def ranked(self):
        return sorted(self.log_p, key=self.log_p.get, reverse=True)

    def log_mass(self, allowed, first=0):
        fitting = (p for p in self.log_p if all(row[y] for row, y in zip(allowed, p[first:], strict=False)))
        return log_sum_exp([self.log_p[path] for path in fitting])

    def marginals(self):
        table = [[0.0] * self.tags for _ in range(self.length)]
        for path, log_p in self.log_p.items():
            for t, y in enumerate(path):
                table[t][y] += math.exp(log_p)
        return table

    def entropy(self):
        return -sum(math.exp(log_p) * log_p for log_p in self.log_p.values())


def log_sum_exp(values):
    highest = max(values, default=-math.inf)
    return highest if highest == -math.inf else highest + math.log(sum(math.exp(v - highest) for v in values))

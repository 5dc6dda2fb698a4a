"""Chain CRFs, beside CRFsuite."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from harness import Cost, Job, Verb, close
from latens import crf
from peers import crfsuite
from problems import graphs as problems
from suites.survey_graph.common import saved, timed_only

TOKENS = (10, 5000, 50_000)


def sentence_file(rows, labels):
    def line(row, label):
        fields = (f"{k}={v}" if isinstance(v, str) else f"{k}:{v}" for k, v in row.items())
        return "\t".join([label, *fields]) + "\n"

    texts = ("".join(map(line, *pair)) for pair in zip(rows, labels, strict=True))
    Path("rows.txt").write_text("\n".join(texts))
    return "rows.txt"


def nearly_all_equal(ours, theirs):
    return ours.shape == theirs.shape and np.mean(ours == theirs) > 0.995


def tagging(name, n_labels, length):
    data = partial(problems.sentences, n_labels=n_labels, length=length)
    verb = partial(Verb, sizes=TOKENS, cost=lambda n: Cost(n * n_labels * (n_labels + 5), 60 * n))

    @cache
    def model():
        return crf.fit(*data(TOKENS[1])).model

    @cache
    def tagger():
        return crfsuite.train(*data(TOKENS[1]), {})[1]

    def fit(n):
        return Job(partial(crf.fit, *data(n), max_iter=10), lambda fitted: fitted.objective)

    def train(n):
        return Job(partial(crfsuite.train, *data(n), {"max_iterations": 10}), lambda r: r[0])

    def decode(n):
        return Job(partial(model().decode, data(n)[0]), lambda found: np.concatenate(found.labels))

    def each(n):
        own, rows = model(), data(n)[0]
        return Job(lambda: [own.decode(sequence).labels for sequence in rows], np.concatenate)

    def tag(n):
        own, rows = tagger(), data(n)[0]
        return Job(lambda: [own.tag(sequence) for sequence in rows], np.concatenate)

    def marginals(n):
        order = np.argsort(model().labels)
        return Job(partial(model().marginals, data(n)[0]), lambda found: found.probs[:, order])

    def command(word, n):
        return ["crf", word, saved(model(), "model.crf"), sentence_file(*data(n))]

    yield verb(
        f"crf fit, {name}",
        latens=fit,
        peers={"CRFsuite": train},
        command=lambda n: ["crf", "fit", sentence_file(*data(n)), "--max-iter=10", "-o", "m.crf"],
        agree=lambda ours, theirs: 0.8 < ours / theirs < 1.02,
        peer_sizes=2,
    )
    yield verb(
        f"crf decode, {name}",
        latens=decode,
        peers={"CRFsuite": tag},
        command=partial(command, "decode"),
        agree=nearly_all_equal,
    )
    yield verb(
        f"crf decode each, {name}", latens=each, peers={"CRFsuite": tag}, agree=nearly_all_equal
    )
    yield verb(
        f"crf marginals, {name}",
        latens=marginals,
        peers={"CRFsuite": lambda n: partial(crfsuite.marginals, tagger(), data(n)[0])},
        agree=close(0, 0.01),
        command=partial(command, "marginals"),
        peer_sizes=2,
    )


def crf_files():
    def model(n):
        return crf.fit(*problems.sentences(n), max_iter=3).model

    yield Verb("crf save", TOKENS, lambda n: timed_only(model(n).save, "model.crf"))
    yield Verb("crf load", TOKENS, lambda n: timed_only(crf.load, saved(model(n), "model.crf")))
    yield Verb(
        "crf read",
        TOKENS,
        lambda n: timed_only(crf.read, sentence_file(*problems.sentences(n))),
        cost=lambda n: Cost(0, 110 * n),
    )

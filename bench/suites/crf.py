"""Chain CRFs on the WNUT 2017 named entities, against python-crfsuite."""

import gzip
from functools import partial

import numpy as np

from harness import Cell, Job, Table, data_path
from peers import crfsuite

TITLE = "Conditional random fields"
PEERS = ["python-crfsuite"]

TRAIN, TEST = "wnut17train.conll.gz", "emerging.test.annotated.gz"
TRAIN_ROWS, TEST_ROWS = 62730, 23394


def features(words, t):
    word = words[t]
    row = {"bias": 1.0, "word": word.lower(), "prefix": word[:3], "digit": word.isdigit()}
    row |= {"end3": word[-3:], "end2": word[-2:], "upper": word.isupper(), "title": word.istitle()}
    for offset in (-1, 1):
        if 0 <= t + offset < len(words):
            near = words[t + offset]
            row[f"{offset}word"], row[f"{offset}title"] = near.lower(), near.istitle()
            row[f"{offset}upper"] = near.isupper()
        else:
            row[f"{offset}edge"] = True
    return row


def sentences(name):
    """Each sentence's rows of features, and its labels."""
    rows, labels, pairs = [], [], []
    with gzip.open(data_path(f"crf/{name}"), "rt", encoding="utf-8") as lines:
        for line in [*lines, ""]:
            if line.strip():
                pairs.append(line.rstrip("\n").split("\t"))
            elif pairs:
                words, tags = zip(*pairs, strict=True)
                rows.append([features(words, t) for t in range(len(words))])
                labels.append(list(tags))
                pairs = []
    return rows, labels


def latens_fit(l1, l2, dense):
    from latens import crf

    rows, labels = sentences(TRAIN)
    options = {"l1": l1, "l2": l2, "all_labels": dense, "all_transitions": True}
    return Job(lambda: crf.fit(rows, labels, **options), lambda fit: fit.objective)


def crfsuite_train(rows, labels, l1, l2, dense=False):
    settings = {"c1": l1, "c2": l2, "feature.possible_states": dense}
    return crfsuite.train(rows, labels, settings | {"feature.possible_transitions": True})


def crfsuite_fit(l1, l2, dense):
    run = partial(crfsuite_train, *sentences(TRAIN), l1, l2, dense)
    return Job(run, lambda trained: trained[0], warm_up=False)


def same_objective(ours, theirs):
    """Ours may be a little lower, but no higher than its own tolerance allows."""
    return -1e-3 < ours / theirs - 1 < 1e-6


def latens_tag(how):
    from latens import crf

    model = crf.fit(*sentences(TRAIN), all_transitions=True).model
    rows = sentences(TEST)[0]
    prepared = crf.Data(rows)
    runs = {
        "dicts": lambda: model.decode(rows).labels,
        "each": lambda: [model.decode(sentence).labels for sentence in rows],
        "prepared": lambda: model.decode(prepared).labels,
    }
    return Job(runs[how], np.concatenate)


def crfsuite_tag(how):
    import pycrfsuite

    tagger = crfsuite_train(*sentences(TRAIN), 0, 1)[1]
    rows = sentences(TEST)[0]
    if how == "prepared":
        rows = [pycrfsuite.ItemSequence(sentence) for sentence in rows]
    return Job(lambda: [tagger.tag(sentence) for sentence in rows], np.concatenate)


def same_tags(ours, theirs):
    return np.mean(np.asarray(ours) == np.asarray(theirs)) > 0.999


def cells(cases, ours, theirs, **more):
    return [
        Cell(name, partial(ours, *case), {"python-crfsuite": partial(theirs, *case)}, **more)
        for name, case in cases.items()
    ]


def tables():
    fits = {
        "l2 = 1": (0, 1, False),
        "l1 = 0.1, l2 = 0.1": (0.1, 0.1, False),
        "l2 = 1, a weight for every label": (0, 1, True),
    }
    yield Table(
        "Training",
        "s",
        cells(fits, latens_fit, crfsuite_fit, agree=same_objective, target=3),
        note=f"From dicts to a model: {TRAIN_ROWS:,} rows of up to 14 features, and 13 labels. "
        "Both use L-BFGS to their default tolerances, and latens must reach the peer's objective. "
        "CRFsuite has one thread.",
    )
    ways = {
        "dicts, all at once": ("dicts",),
        "dicts, a call for each sentence": ("each",),
        "converted beforehand": ("prepared",),
    }
    yield Table(
        "Tagging",
        "ns a row",
        cells(ways, latens_tag, crfsuite_tag, agree=same_tags, target=3, work=TEST_ROWS),
        note="To lists of labels. The last row starts from `crf.Data` and `ItemSequence`.",
    )

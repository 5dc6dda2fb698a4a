"""Chain CRFs, by python-crfsuite."""

import tempfile


def train(rows, labels, settings):
    """Return the objective reached, and a tagger."""
    import pycrfsuite

    trainer = pycrfsuite.Trainer(params=settings, verbose=False)
    for pair in zip(rows, labels, strict=True):
        trainer.append(*pair)
    tagger = pycrfsuite.Tagger()
    with tempfile.NamedTemporaryFile() as model:
        trainer.train(model.name)
        tagger.open(model.name)
    return trainer.logparser.last_iteration["loss"], tagger


def marginals(tagger, rows):
    """Each row's probabilities, in the order of the sorted labels."""
    labels, found = sorted(tagger.labels()), []
    for sequence in rows:
        tagger.set(sequence)
        found += [[tagger.marginal(label, t) for label in labels] for t in range(len(sequence))]
    return found

"""Topics that go together in profiles, from the sample of users with several posts."""

import numpy as np

from mumd.query.lookup import Lookup
from mumd.query.replies import Association

_CORRELATED_USERS = 5000  # a correlation is then within about 0.03 of everyone's
_FEWEST_HOLDERS = 3  # two users who share two rare topics would otherwise top the list


def associations(lookup: Lookup, topic: int | None) -> list[Association]:
    table, catalogue = lookup.sample(_CORRELATED_USERS)
    asked = None if topic is None else catalogue.column_of(topic)
    columns = np.flatnonzero(np.count_nonzero(table.lifetime, axis=0) >= _FEWEST_HOLDERS)
    if len(columns) < 2:
        return []
    centred = table.lifetime[:, columns] - table.lifetime[:, columns].mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    correlations = centred.T @ centred
    if asked is None:
        firsts, seconds = np.triu_indices(len(columns), 1)
    else:
        firsts, seconds = np.nonzero(np.outer(columns == asked, columns != asked))
    order = np.argsort(-correlations[firsts, seconds], kind="stable")
    ids, labels = table.topics[columns].tolist(), catalogue.labels
    return [
        Association(ids[a], labels[ids[a]], ids[b], labels[ids[b]], float(correlations[a, b]))
        for a, b in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True)
    ]

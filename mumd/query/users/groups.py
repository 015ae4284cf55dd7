"""The groups of like-minded users: their sizes, labels and past."""

from typing import TYPE_CHECKING

import numpy as np

from mumd.model.views import Regrouping
from mumd.query.catalogue import Catalogue
from mumd.query.lookup import Lookup
from mumd.query.replies import GroupChange, GroupMove, GroupSize, GroupSummary, Person, moment
from mumd.state.models.views import read_view
from mumd.state.redis.client import Store

if TYPE_CHECKING:
    from mumd.query.users.index import UserIndex

_LABEL_WORDS = 2  # of each topic's automatic label


def groups(lookup: Lookup, index: "UserIndex") -> list[GroupSummary]:
    """Sizes count every user, though the groups were fitted on a sample. An empty group is left out."""
    catalogue = lookup.catalogue()
    memberships, summaries = index.memberships(catalogue).groups, []
    for group in catalogue.groups:
        if not (size := int(np.count_nonzero(memberships == group.id))):
            continue
        table = lookup.exactly(group.members)[0]  # some may have gone or moved since the fit
        typical = [Person(*table.person(row)) for row in np.flatnonzero(table.groups == group.id).tolist()]
        topics = list(dict.fromkeys(map(catalogue.survivor, group.topics)))
        names = [person.handle or person.user for person in typical]
        summaries.append(
            GroupSummary(
                group.id, _label(topics, catalogue), 100 * size / len(index), topics, names, size, typical
            )
        )
    return sorted(summaries, key=lambda group: -group.users)


def _label(topics: list[int], catalogue: Catalogue) -> str:
    """A name that a user gave is never cut."""
    parts = (
        catalogue.names.get(id) or ", ".join(catalogue.labels[id].split(", ")[:_LABEL_WORDS]) for id in topics
    )
    return " · ".join(parts) or "a little of everything"


def group_history(store: Store) -> list[GroupChange]:
    changes = []
    for fit in read_view(store, "regroupings", list[Regrouping], []):
        moves = [
            GroupMove(*flow) for flow in sorted(fit.flows, key=lambda flow: -flow[2]) if flow[0] != flow[1]
        ]
        sizes = [
            GroupSize(
                group,
                users,
                100 * users / sum(fit.sizes.values()),
                joined=sum(move.users for move in moves if move.target == group),
                left=sum(move.users for move in moves if move.source == group),
            )
            for group, users in sorted(fit.sizes.items())
        ]
        changes.append(GroupChange(moment(fit.time), sizes, moves))
    return changes

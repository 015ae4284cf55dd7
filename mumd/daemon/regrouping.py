"""Fits the user groups again from the stored profiles."""

import numpy as np

from mumd.model.groups import fit_groups
from mumd.model.parts import Publication
from mumd.settings.model import ModelSettings
from mumd.state.commit import Belief, check_belief
from mumd.state.crediting import REGULARS
from mumd.state.lookup import Lookup
from mumd.state.meta import Meta
from mumd.state.models import GROUPS_PART, publish, read_part
from mumd.state.store import Store
from mumd.state.transaction import transaction


def regroup(store: Store, settings: ModelSettings, belief: Belief) -> None:
    table, catalogue = Lookup(store).sample(REGULARS)
    shares = np.zeros((len(table.users), len(catalogue.columns)))
    shares[:, table.topics] = table.lifetime
    part, groups, history = fit_groups(
        table.users,
        shares,
        catalogue.labels,
        read_part(store, GROUPS_PART),
        settings.groups,
        settings.seed,
        Meta.read(store).number("clock"),
    )
    with transaction(store) as change:
        check_belief(change, belief)
        publish(change, Publication({GROUPS_PART: part}, views={"groups": groups, "regroupings": history}))

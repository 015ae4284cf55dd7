"""Fits the user groups again from the stored profiles."""

import numpy as np

from mumd.model.groups import fit_groups
from mumd.model.parts import Publication
from mumd.settings.model import ModelSettings
from mumd.state.commit import Belief, check_belief
from mumd.state.lookup import Lookup
from mumd.state.meta import Meta
from mumd.state.models import GROUPS_PART, publish
from mumd.state.packing import unpack_part
from mumd.state.store import Store
from mumd.state.transaction import transaction

_FEWEST_REGULARS = 20


def regroup(store: Store, settings: ModelSettings, belief: Belief) -> None:
    keys = store.keys
    users, previous = store.ask(("ZRANGE", keys.regulars, 0, -1), ("HGET", keys.model, GROUPS_PART))
    if len(users) < _FEWEST_REGULARS:  # then thin profiles are better than none
        users = sorted({*users, *next(store.scan(keys.profiles), [])[::2]})
    _, table, catalogue = Lookup(store).find([user.decode() for user in users])
    shares = np.zeros((len(table.users), len(catalogue.columns)))
    shares[:, table.topics] = table.lifetime
    part, groups, history = fit_groups(
        table.users,
        shares,
        catalogue.labels,
        unpack_part(previous) if previous else None,
        settings.groups,
        settings.seed,
        Meta.read(store).number("clock"),
    )
    with transaction(store) as change:
        check_belief(change, belief)
        publish(change, Publication({GROUPS_PART: part}, views={"groups": groups, "regroupings": history}))

"""Fits the user groups again from the stored profiles."""

import numpy as np

from mumd.model.groups.fit import fit_groups
from mumd.model.parts import Publication
from mumd.query.lookup import Lookup
from mumd.settings.model import ModelSettings
from mumd.state.checkpoint.writer import FencingToken, check_token
from mumd.state.models.storage import GROUPS_PART, publish, read_part
from mumd.state.profiles.update import REGULARS
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import transaction


def regroup(store: Store, settings: ModelSettings, token: FencingToken) -> None:
    table, catalogue = Lookup(store).sample(REGULARS)
    shares = np.zeros((len(table.users), len(catalogue.columns)))
    shares[:, table.topics] = table.lifetime
    is_subject = catalogue.is_subject[catalogue.columns]
    part, groups, history = fit_groups(
        table.users,
        shares,
        is_subject,
        read_part(store, GROUPS_PART),
        settings.groups,
        settings.seed,
        Meta.read(store).number("clock"),
    )
    with transaction(store) as change:
        check_token(change, token)
        publish(change, Publication({GROUPS_PART: part}, views={"groups": groups, "regroupings": history}))

import pytest

import mumd
from mumd.errors import MumdError
from tests.query.conftest import FOOD, SPACE


def test_two_users_differ_by_their_own_shares(profiles):
    found = profiles.compare("wonk_1", "@TERRACE_1")
    shares = [{topic.id: topic.share for topic in profiles[side.name].topics} for side in found.sides]
    for topic in found.topics:
        assert topic.shares == pytest.approx([side.get(topic.id, 0) for side in shares])
        assert topic.difference == pytest.approx(topic.shares[topic.side] - topic.shares[1 - topic.side])
    assert found.topics[0].clear and found.distance > 0.6 > profiles.compare("wonk_1", "wonk_2").distance


def test_sets_that_differ_are_told_apart_and_sets_that_do_not_are_not(profiles):
    circles = {f"{circle}_{number}": circle for circle in ("wonk", "encore") for number in range(1, 41)}
    found = profiles.compare(labels=circles | {"nobody": "wonk"})
    assert [(side.name, side.users) for side in found.sides] == [("encore", 40), ("wonk", 40)]
    wonks = {
        word for topic in found.topics if topic.clear and topic.side == 1 for word in topic.label.split(", ")
    }
    assert found.unknown == ["nobody"] and {"ballot", "election"} & wonks and "album" not in wonks
    halves = profiles.compare(labels={user: number % 2 for number, user in enumerate(circles)})
    assert not any(topic.clear for topic in halves.topics)


def test_a_tiny_third_set_hides_nothing_that_sets_the_others_apart(profiles):
    circles = {f"{circle}_{number}": circle for circle in ("wonk", "encore") for number in range(1, 41)}
    alone, beside = (
        {
            t.id
            for t in profiles.compare(labels=circles | more).topics
            if t.clear and t.side == 1 and t.difference > 10
        }
        for more in ({}, {"wonk_41": "x", "terrace_1": "x"})
    )
    assert alone == beside and len(alone) >= 3


def test_two_periods_show_what_began_between_them(profiles):
    found = profiles.compare(periods=["..2025-04", "2025-05"])
    newborn = next(topic for topic in found.topics if topic.side == 1)
    assert newborn.clear and newborn.newborn and newborn.shares[0] == 0 and "robotaxi" in newborn.label
    assert not any(topic.newborn for topic in found.topics if topic.shares[0])
    march = sum(profile.posts for profile in profiles.get_many([p.user for p in profiles], until="2025-04"))
    assert (found.sides[0].name, found.sides[0].posts) == ("everyone, ..2025-04", march)


def test_a_prolific_user_counts_once_in_a_set_and_two_posts_prove_nothing(warm_place):
    posts = [*[("loud", SPACE)] * 200, ("ann", FOOD), ("bob", FOOD), ("cat", FOOD), ("dan", SPACE)]
    mumd.replay([{"user": user, "text": text} for user, text in posts], frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        space = profiles["dan"].topics[0]
        found = profiles.compare(labels=dict.fromkeys(["loud", "ann", "bob", "cat"], "a") | {"dan": "b"})
        assert not any(topic.clear for topic in profiles.compare("ann", "dan").topics)
    assert next(t for t in found.topics if t.id == space.id).shares[0] == pytest.approx(
        space.share / 4, abs=1
    )


@pytest.mark.parametrize(
    ("users", "options", "cause"),
    [
        (["wonk_1", "nobody"], {}, "no profile of nobody"),
        (["wonk_1"], {"periods": ["spring", "2025"]}, "period spring"),
        (["wonk_1"], {"periods": ["2025-13", "2025"]}, "time 2025-13"),
        (["wonk_1"], {"labels": {"wonk_2": "a"}}, "not both"),
        ([], {"labels": {"nobody": "a", "none": "b"}}, "None of the labelled users"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(profiles, users, options, cause):
    with pytest.raises(MumdError, match=cause):
        profiles.compare(*users, **options)

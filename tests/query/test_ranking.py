import shutil

import mumd


def test_a_newcomers_other_interests_are_guessed_from_the_users_like_them(replayed_state):
    shutil.copytree(replayed_state, "state")
    with mumd.Profiles(state="state") as profiles:
        words = {topic.id: " ".join(topic.words[:4]) for topic in profiles.topics()}
        first, second = (words[topic.id] for topic in profiles["stargazer_1"].topics[:2])
        foreign = words[profiles["wonk_1"].topics[0].id]
    mumd.replay([{"user": "newcomer", "text": first}] * 3, state="state", frozen=True)
    with mumd.Profiles(state="state") as profiles:
        ranked = profiles.rank([foreign, second, first, "zzzunheard"], user="newcomer")
    assert [text.index for text in ranked] == [2, 1, 0, 3]
    assert ranked[1].share == 0 and ranked[1].score > 1 > ranked[2].score > ranked[3].score == 0

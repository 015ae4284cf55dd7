import mumd


def test_classify_says_how_well_a_text_fits_and_when_none_does(replayed_state):
    texts = [
        "Astronomers observed the rocket and the telescope",
        "My aardvark adores tuna sandwiches and a rocket",
        "and the",
        "qwerty",
    ]
    with mumd.Profiles(state=replayed_state) as profiles:
        plain, one_known_word, no_content, unknown = found = profiles.classify(texts)
    assert [text.matches for text in found] == [True, False, False, False]
    assert "rocket" in plain.topics[0].label and one_known_word.topics[0].id == plain.topics[0].id
    assert 1 >= plain.fit > 0.9 > 0.3 > one_known_word.fit > no_content.fit == unknown.fit == 0

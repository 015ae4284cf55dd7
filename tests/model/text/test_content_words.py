import pytest

from mumd.model.text.content_words import is_content


@pytest.mark.parametrize(
    "word", ["war", "fire", "bill", "ai", "covid-19", "#the", "terremoto", "東京", "ワクチン", "война"]
)
def test_words_with_a_meaning_are_content(word):
    assert is_content([word]).all()


@pytest.mark.parametrize(
    "word", ["the", "rt", "porque", "это", "です", "ーー", "@name", "2020", "3pm", "😀", ":d", "x"]
)
def test_stop_words_mentions_numbers_and_faces_are_not(word):
    assert not is_content([word]).any()

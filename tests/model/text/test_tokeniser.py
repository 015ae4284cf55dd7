import html
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mumd.model.hashing import NO_KEY, KeyTable, distinct, keys_of
from mumd.model.text.lexicon import Lexicon
from mumd.model.text.tokeniser import LONGEST_TOKEN, tokenise, word_keys


def words(text):
    return tokenise([text]).as_lists()[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, WORLD!", "hello world"),
        ("ＦＵＬＬ 𝐛𝐨𝐥𝐝 Straße ﬁne", "full bold strasse fine"),
        ("cafe\u0301 CAFÉ año", "café café año"),
        ("fish &amp; chips caf&eacute; &#65;&#x42; &lt;3", "fish chips café ab <3"),
        ("AT&T &nosuch; &#xD800; &#99999999;", "at t nosuch #99999999"),
        ("see https://t.co/a?b=c, www.example.org or bit.ly/x http…", "see or"),
        ("今http://t.co/a日本", "今 日本"),
        ("#Tag @Name a@b.c # @", "#tag @name a b c"),
        ("don’t Biden's COVID-19 well-known 3.5 1,000.", "don't biden covid-19 well known 3.5 1,000"),
        ("ok :) ;-) :D :P. at 10:30 note:done", "ok :) ;-) :d :p at 10 30 note done"),
        ("👍🏽👍 ❤️ 👨‍👩‍👧 🇺🇦🇦🇷", "👍 👍 ❤ 👨‍👩‍👧 🇺🇦 🇦🇷"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("مَرْحَبًا، بالعـــالم", "مَرْحَبًا بالعالم"),
        ("안녕하세요 Привет İstanbul", "안녕하세요 привет istanbul"),
        ("東京で地震、猫 ｶﾞｷﾞ #日本語", "東京 で 地震 猫 ガギ #日本語"),
        ("新型コロナ・ワクチンを3回、iPhoneケース", "新型 コロナ ワクチン を 3 回 iphone ケース"),
        ("𠮷 今天北京下雨，经济增长", "𠮷 今天 北京 下雨 经济 增长"),
        ("接種できる", "接種 できる"),
        ("รัฐบาลทำงาน สวัสดี", "รัฐบาล ทำงาน สวัสดี"),
        ("soft\u00adhyphen zero\u200bwidth", "softhyphen zero width"),
        ("a" * (LONGEST_TOKEN + 1) + " b", "b"),
        ("", ""),
    ],
)
def test_text_is_cut_into_the_expected_tokens(text, expected):
    assert words(text) == expected.split()


def test_copies_share_a_fingerprint_whatever_their_links_case_or_retweet_prefix():
    fingerprints = tokenise(
        ["Big news! http://a.b/1", "RT @x: BIG news http://a.b/2", "news big"]
    ).fingerprints
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_text_that_expands_when_folded_is_not_cut_short():
    assert len(words("\ufdfa " * 2000)) == 4 * 2000


awkward = st.text(
    st.characters(codec="utf-8") | st.sampled_from("&#;:/@.'-)h3< \u200d\u0301🇺😀日ก"), max_size=40
)


@given(st.lists(awkward, max_size=8))
def test_a_text_has_the_same_tokens_alone_as_in_a_batch(texts):
    assert tokenise(texts).as_lists() == [words(text) for text in texts]


@given(st.text("aAéÉñçệßøжЖ가がー \u0301\u0323", max_size=8))
def test_every_unicode_form_and_entity_spelling_gives_the_same_tokens(text):
    spellings = [unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC")]
    spellings.append(html.escape(text).encode("ascii", "xmlcharrefreplace").decode())
    assert all(words(spelling) == words(text) for spelling in spellings)


@given(awkward)
def test_a_spelled_word_has_the_key_that_its_token_had(text):
    tokens = tokenise([text])
    assert word_keys(tokens.as_lists()[0]).tolist() == tokens.keys.tolist()


def test_the_lexicon_numbers_words_the_same_from_text_or_spelling():
    lexicon = Lexicon()
    known = lexicon.number(["café", "two"])
    posts = lexicon.read(tokenise(["one TWO", "", "CAFÉ one"]), np.zeros(3, np.uint64), np.zeros(3))
    assert lexicon.spell(posts.words) == ["one", "two", "café", "one"]
    assert posts[np.array([2])].words[0] == known[0]


def test_ids_that_differ_only_in_spelling_have_different_keys():
    keys = keys_of(pl.Series(["7", "07", "7.0", str(2**64 + 7), "", None]))
    assert len(set(keys[:4])) == 4 and NO_KEY not in keys[:4]
    assert keys[4] == keys[5] == NO_KEY


def test_keys_are_those_that_stored_states_hold():
    assert keys_of(pl.Series(["1212162042230181888", "at://a/b"])).tolist() == [
        6715699450499870088,
        17748548308018562277,
    ]


def test_a_key_table_keeps_its_numbers_as_it_grows():
    keys = np.random.default_rng(0).integers(0, 2**64, 50_000, np.uint64)
    table = KeyTable()
    assert table.add(np.concatenate([keys, keys])).tolist() == 2 * list(range(50_000))
    assert (table.find(keys + np.uint64(1)) == -1).all()
    firsts, ranks = distinct(keys[[3, 1, 3, 2, 1]])
    assert (firsts.tolist(), ranks.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])


def test_a_batch_that_outgrows_its_room_and_brings_new_characters_reads_like_its_texts_alone():
    dense = ["".join(map(chr, range(start, start + 200))) for start in range(0x20000, 0x21000, 200)]
    texts = [text for ideographs in dense for text in ("plain words", ideographs, "\ufdfa" * 50, "")]
    together = tokenise(texts).as_lists()
    assert together == [tokenise([text]).as_lists()[0] for text in texts]
    assert together[0] == ["plain", "words"] and "".join(together[1]) == dense[0]

import numpy as np

from mumd.model.text.character_pairs import CharacterPairs
from mumd.model.text.lexicon import Lexicon
from mumd.model.text.tokeniser import tokenise


def test_an_unknown_word_without_spaces_is_read_by_its_known_pairs():
    lexicon = Lexicon()
    pairs = CharacterPairs(lexicon, lexicon.number(["สวั", "วัส", "สดี", "地震", "he"]))
    for text, expected in [("สวัสดี 地震", "สวั วัส สดี 地震"), ("hello 经济 สวัสดี", "hello 经济 สวั วัส สดี")]:
        posts = pairs.expand(lexicon.read(tokenise(["", text]), np.zeros(2, np.uint64), np.zeros(2)))
        assert lexicon.spell(posts[1:].words) == expected.split() and not len(posts[:1].words)

"""What a column's name suggests. Nested fields have dotted names, and follow the same rules."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_USER_IDS = "useridstr userid authorid fromuseridstr fromuserid accountid authordid userdid did"
_HANDLES = (
    "user handle screenname userscreenname authorscreenname authorusername userusername userhandle "
    "authorhandle twitterhandle username accountacct fromuser author account authorname usuario autor name"
)
TWEET_IDS = ("idstr", "tweetidstr", "tweetid", "statusid")
# The usual names as `key_of` gives them, best first.
NAMES = {
    "id": " ".join(TWEET_IDS) + " postid id messageid uri",
    "user": f"{_USER_IDS} {_HANDLES}",
    "user_id": _USER_IDS,
    "handle": _HANDLES,
    "time": "createdat tweetcreatedat tweetcreated created datetime timestamp timestampms tweettime "
    "tweetdate postedat postedtime publishedat publishdate createdutc datecreated creationdate dateutc "
    "timeutc tweetat time date ts fecha",
    "text": "notetweettext extendedtweetfulltext fulltext text tweettext rawcontent tweet tweetcontent "
    "content posttext originaltweet tweets body message texto",
    "lang": "lang language tweetlanguage tweetlang",
    "place": "placefullname geofullname placename place tweetlocation location",
    "retweet": "isretweet retweet referencedtweetsretweetedid retweetedstatusidstr retweetedstatusid "
    "retweetstatusid retweetedtweet retweetedtweetid",
}
_USUAL = {role: {key: place for place, key in enumerate(keys.split())} for role, keys in NAMES.items()}

_PERSON = "user|author|account|from|sender|creator|actor|poster|commenter|profile|usuario|autor"
_VENUE = "owner|channel|page"  # an author only where no person is named
_POST = "tweet|post|status|message|msg|comment|toot|note|item|rest"
_TEXT = "text|selftext|content|contents|body|message|msg|tweet|post|comment|caption|status|title|desc"
_RETWEET = "rt|retweet|retweeted|repost|reposted|reblog"
# Other names, as patterns over their words.
_UNUSUAL = {
    "id": rf"((.* )?({_POST}) (id|uri|key)( str)?|pk|guid|uuid)",
    "user_id": rf"(.* )?({_PERSON}|{_VENUE})( \w+)? (id|did|pk|uid)( str| value)?",
    "handle": rf"(.* )?(({_PERSON}|{_VENUE})(( \w+)? (name|title|nick|nickname|login|acct))?"
    r"|handle|username|screen name|nick|nickname|login|acct|(posted|created|written|tweeted) by)|by",
    "time": r"(.* )?(\w*(time|date|stamp)|\w*(created|posted|extracted)\w*"
    r"|published|sent|ts|at|when|fecha)( .*)?",
    "text": rf"(.* )?({_TEXT})( original| display| raw| full| plain| clean\w*| html)?",
}


def _among(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# Words that make a column some other post's or person's.
OTHER = _among(
    rf"{_RETWEET}|reply|replied|replyto|quoted?|parent|root|mention\w*|media|entities|conversation|includes"
    r"|referenced?|card|embed|to|target|forward\w*|fwd|pinned|recipient|receiver|link|place|geo"
    r"|music|expanded|replying|tagged|liked|retweeter|(source|original) (user|author|screen)\w*"
)
AUTHOR, VENUE = _among(rf"{_PERSON}|{_VENUE}|(join|birth|user|acct|account|author)\w*"), _among(_VENUE)
PERSON = _among(_PERSON)
LONGER = _among(r"full\w*|extended|note|long|untruncated")
POSTING = _among(r"creat\w+|post\w*|publi\w+|sent|tweet\w*")
COLLECTING = _among(
    r"(collect|scrap|crawl|fetch|retriev|index|insert|download|ingest|import|export|extract|harvest|captur"
    r"|archiv|access|updat|edit|modif|sav|load|process|expir|delet)\w*|seen|last|run|wrapper"
)
DERIVED = _among(r"(clean|process|preprocess|translat|lemma|token|stem|normali|render)\w*|html|title")
NOT_A_POST = _among(
    rf"{OTHER.pattern}|{AUTHOR.pattern}|\w*description|bio|biography|about|summary|note|location|name|source"
    "|error|reason|alt|hashtags?|tags?|keywords?|query|address|labels?|topics?|category"
)
_ORIGINAL = re.compile(rf"({_RETWEET})( status| tweet| extended| note| full| raw| original)* (text|content)")
_ORIGINAL_AUTHOR = re.compile(rf"({_RETWEET})( status| tweet)? (user|author) id( str)?")


class Rank(NamedTuple):
    """Lower is better."""

    unusual: bool
    distance: int  # from the object that holds the text; for the text itself, from the record
    place: int  # among the usual names


def key_of(name: str) -> str:
    """A name without its case, its punctuation, or mongoexport's `.$date` and the like."""
    return re.sub(r"\.\$\w+|[\s._:/@#()'\ufeff-]", "", name.casefold())


@functools.lru_cache(2**14)
def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\.\$\w+", "", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _path(name: str) -> list[str]:
    return re.split(r"[./](?!\$)", name)


def relative(name: str, text: str) -> tuple[str, int]:
    """A name without the path that it shares with the text's, and how many levels above the text it is."""
    path, parents, shared = _path(name), _path(text)[:-1], 0
    while shared < min(len(path) - 1, len(parents)) and path[shared] == parents[shared]:
        shared += 1
    return ".".join(path[shared:]), len(parents) - shared


@functools.lru_cache(2**14)
def _text_rank(name: str) -> Rank | None:
    path = _path(name)
    for depth in range(len(path)):
        outer = words_of(" ".join(path[:depth]))
        if OTHER.search(outer) or AUTHOR.search(outer) or "wrapper" in outer:
            return None
        if (place := _USUAL["text"].get(key_of(".".join(path[depth:])))) is not None:
            return Rank(False, depth, place)
    words = words_of(path[-1])
    if not re.fullmatch(_UNUSUAL["text"], words) or OTHER.search(words.removeprefix("reply")):
        return None
    return Rank(True, len(path) - 1, bool(DERIVED.search(words)) + 2 * words.startswith("reply"))


@functools.lru_cache(2**14)
def _rank(role: str, name: str, text: str) -> Rank | None:
    own, distance = relative(name, text)
    if (place := _USUAL[role].get(key_of(own))) is not None:
        return Rank(False, distance, place)
    if role in _UNUSUAL and re.fullmatch(_UNUSUAL[role], words := words_of(own)):
        # In a table of replies, reply_author goes with reply_text.
        words = words.removeprefix("reply ") if words_of(text).startswith("reply ") else words
        if not (OTHER.search(words) or (role in ("id", "time") and AUTHOR.search(words))):
            return Rank(True, distance, 0)
    return None


def ranked(role: str, names: Iterable[str], text: str = "") -> dict[str, Rank]:
    """The names that suggest a role, best first, given the text's name."""
    ranks = {name: _text_rank(name) if role == "text" else _rank(role, name, text) for name in names}
    found = {name: rank for name, rank in ranks.items() if rank}
    # MongoDB's _id must not hide id.
    return dict(sorted(found.items(), key=lambda pair: (pair[1], pair[0].startswith("_"))))


@functools.lru_cache(2**10)
def is_unusual(role: str, name: str | None) -> bool:
    return key_of(_path(name or "")[-1]) not in _USUAL[role] and key_of(name or "") not in _USUAL[role]


def of_original(names: Iterable[str], text: str) -> tuple[list[str], list[str]]:
    """The columns for a retweeted post's text, longest form first, and those for its author's id."""
    words = {name: words_of(relative(name, text)[0]) for name in names}
    texts = [name for name in words if _ORIGINAL.fullmatch(words[name])]
    authors = [name for name in words if _ORIGINAL_AUTHOR.fullmatch(words[name])]
    return sorted(texts, key=len, reverse=True), sorted(authors, key=len, reverse=True)


def resolve(field: str, names: Sequence[str]) -> list[str]:
    """The columns that --field means, or none. Its path may start above or below the record's own."""
    if field in names:
        return [field]
    if "+" in field:
        parts = [resolve(part, names) for part in field.split("+")]
        return [found[0] for found in parts] if all(parts) else []
    alike = [name for name in names if key_of(name) == key_of(field)]
    below = sorted((name for name in names if name.endswith(f".{field}")), key=len)
    above = sorted((name for name in names if field.endswith(f".{name}")), key=len, reverse=True)
    return (alike or below or above)[:1]


class Guess(NamedTuple):
    """The best name for each main role. Records with equal guesses are read as rows of one table."""

    text: str | None
    user: str | None
    time: str | None
    id: str | None


def guess(names: Sequence[str], fields: dict[str, str]) -> Guess:
    def best(role: str, *kinds: str, text: str = "") -> str | None:
        if role in fields:
            return next(iter(resolve(fields[role], names)), None)
        ranks = {name: rank for kind in kinds or [role] for name, rank in ranked(kind, names, text).items()}
        return min(ranks, key=lambda name: ranks[name].unusual, default=None)

    text = best("text")
    others = (("user", "user_id", "handle"), ("time",), ("id",))
    return Guess(text, *(best(*roles, text=text or "") for roles in others))

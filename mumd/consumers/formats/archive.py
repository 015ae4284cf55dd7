"""The archive that X gives an account's owner. It also holds private messages, which are never opened."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from mumd.consumers.formats.base import Items, Post, Record, reads, unescaped
from mumd.consumers.formats.twitter_v1 import V1Place

NAME = "twitter-archive"
POST_FILES = re.compile(r"(?:community-)?tweets?(?:-part\d+)?\.js")
NOTE_FILES = re.compile(r"note-tweet(?:-part\d+)?\.js")
ACCOUNT_FILE = "account.js"
_NOT_IN_NOTES = re.compile(r"^(?:@\w+\s+)+|https?://\S+|…|\s+")
_MATCHED_CHARACTERS = 60
_NOTE_SLACK_S = 2  # a note and its post are stamped separately


class Versions(Record, rename="camel"):
    initial_tweet_id: str | None = None


class EditInfo(Record):
    edit: Versions | None = None


class ArchivedTweet(Record, kw_only=True):
    id_str: str
    created_at: str
    full_text: str
    lang: str | None = None
    place: V1Place | None = None
    edit_info: EditInfo | None = None

    def post(self) -> Post:
        edit = self.edit_info and self.edit_info.edit
        first_id = (edit and edit.initial_tweet_id) or self.id_str
        place = self.place.full_name if self.place else None
        return Post(first_id, None, None, self.created_at, unescaped(self.full_text), self.lang, place)


class ArchiveEntry(Record):
    tweet: ArchivedTweet


@reads(NAME)
def entry(record: ArchiveEntry) -> Items:
    """An entry away from its archive. In one, `files.twitter_archive` adds the author and the long text."""
    return [record.tweet.post()]


class AttributedEntry(Record):
    """What `files.twitter_archive` makes of an entry."""

    archived: Post


@reads(NAME)
def attributed(record: AttributedEntry) -> Items:
    return [record.archived]


class LongTexts:
    """The whole texts of long posts. They carry no post id, so they are matched by time and opening."""

    def __init__(self, entries: Iterable[dict[str, Any]]) -> None:
        self._by_second: defaultdict[int, list[str]] = defaultdict(list)
        for note in (entry["noteTweet"] for entry in entries):
            second = int(datetime.fromisoformat(note["createdAt"]).timestamp())
            self._by_second[second].append(note["core"]["text"])

    def whole_text(self, post: Post) -> str | None:
        if not (self._by_second and post.text and post.time):
            return post.text
        second = int(datetime.strptime(post.time, "%a %b %d %H:%M:%S %z %Y").timestamp())
        opening = _NOT_IN_NOTES.sub("", post.text)[:_MATCHED_CHARACTERS]
        for near in range(second - _NOTE_SLACK_S, second + _NOTE_SLACK_S + 1):
            for note in self._by_second.get(near, ()):
                if opening and _NOT_IN_NOTES.sub("", note)[:_MATCHED_CHARACTERS] == opening:
                    # A reply's addressees are in the post but not in its note.
                    addressees = re.match(r"(?:@\w+\s+)*", post.text)
                    return note if note.startswith("@") or not addressees else addressees[0] + note
        return post.text

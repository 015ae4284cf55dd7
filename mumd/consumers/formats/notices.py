"""The notices that `mumd publish` writes, whatever format they came in."""

import msgspec

from mumd.consumers.formats.base import WRAPPER, Items, Notice, Record, reads
from mumd.records import AccountChange, Deletion, HandleChange


class DeletionNotice(Record, tag="delete"):
    post: str
    user: str | None = None


class AccountNotice(Record, tag="account"):
    user: str
    status: str
    lifted: bool = False
    time: float | None = None


class HandleNotice(Record, tag="identity"):
    user: str
    handle: str
    time: float | None = None


class PublishedNotice(Record):
    mumd_notice: DeletionNotice | AccountNotice | HandleNotice


def notice_json(change: Deletion | AccountChange | HandleChange) -> bytes:
    if isinstance(change, AccountChange):
        return msgspec.json.encode(PublishedNotice(AccountNotice(*change[:4])))
    notice = DeletionNotice(*change) if isinstance(change, Deletion) else HandleNotice(*change)
    return msgspec.json.encode(PublishedNotice(notice))


@reads(WRAPPER)
def published(record: PublishedNotice) -> Items:
    notice = record.mumd_notice
    fields = msgspec.structs.astuple(notice)
    if isinstance(notice, DeletionNotice):
        return [Notice("delete", Deletion(*fields))]
    if isinstance(notice, HandleNotice):
        return [Notice("identity", HandleChange(*fields))]
    erased = notice.status == "deleted" and not notice.lifted
    return [Notice("user_delete" if erased else "account", AccountChange(*fields))]

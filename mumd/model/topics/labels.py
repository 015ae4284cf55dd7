"""The former home of two names."""

from mumd.model.labels.wording import WORDS_SHOWN, label_of

__all__ = ["WORDS_SHOWN", "label_of"]

"""Posts on made-up subjects, and a stand-in for the loop that feeds them to the model."""

from collections import Counter

import numpy as np
import polars as pl

from mumd.model.embedding.retraining import train
from mumd.model.hashing import keys_of
from mumd.model.model import Model, Texts
from mumd.model.text.tokeniser import tokenise
from mumd.settings.model import ModelSettings

SUBJECTS = ["ant", "bee", "cod", "doe", "eel", "fox"]
START = 1_600_000_000.0


def posts_on(subjects, count, seed=0):
    """A subject's words all start with its name."""
    random = np.random.default_rng(seed)
    chosen = random.choice(subjects, count).tolist()
    numbers, common = random.integers(30, size=(count, 6)).tolist(), random.integers(200, size=count)
    texts = [
        " ".join([*(f"{subject}{number}x" for number in own), "the", f"misc{other}x"])
        for subject, own, other in zip(chosen, numbers, common, strict=True)
    ]
    users = random.integers(500, size=count).astype(str)
    return pl.DataFrame({"subject": chosen, "text": texts, "user": users, "time": START + np.arange(count)})


def texts_of(posts):
    return Texts(tokenise(posts["text"]), keys_of(posts["user"]), posts["time"].to_numpy(writable=True))


class Learner:
    def __init__(self, warm_up, codebook=None, **settings):
        self.model = Model.warm_up(texts_of(warm_up), ModelSettings(**settings), None, codebook)
        self.events, self.sample = [], warm_up.clear()
        self.learn(warm_up)

    def learn(self, posts, batch=500):
        texts = texts_of(posts)
        for start in range(0, len(posts), batch):
            self.model.learn(texts[start : start + batch])
            self.events += self.model.publish(everything=False).events
        self.events += self.model.publish(everything=True).events
        self.sample = pl.concat([self.sample, posts]).tail(6000)

    def retrain(self, spoil=lambda result: result):
        sample = texts_of(self.sample)
        self.model.adopt(spoil(train(self.model.retraining_job(sample))), sample)
        self.events += self.model.publish(everything=False).events

    def topics_of(self, subjects):
        """The topic that each subject's new posts mostly get."""
        scores = (self.model.score(texts_of(posts_on([subject], 50, seed=99)))[0] for subject in subjects)
        return [Counter(each.topics[:, 0].tolist()).most_common(1)[0][0] for each in scores]

    @property
    def register(self):
        return {topic.id: topic for topic in self.model.topics.register()}

    def events_of(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

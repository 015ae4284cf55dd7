from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from mumd.model.hashing import keys_of
from mumd.model.labels.labeller import Labeller
from mumd.model.labels.parameters import LabelParameters
from mumd.model.labels.periods import PERIOD_PARTS, PeriodCells, PeriodCounts
from mumd.model.text.lexicon import Lexicon
from mumd.model.text.tokeniser import tokenise
from mumd.model.views import Topic

DAY = 86_400
OTHERS = 9  # topics 0 to 8 are the background, and the tests look at those from 9 on


def at(date):
    return datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()


def posts_on(topic, phrases, count, start="2021-01-01", days=28, user=None, seed=0):
    """Each post has one of the phrases, between words that say nothing of its topic."""
    random = np.random.default_rng([seed, topic, count, int(at(start))])
    chosen, noise = random.choice(phrases, count), random.integers(3000, size=(count, 2))
    return pl.DataFrame(
        {
            "topic": np.full(count, topic),
            "text": [f"w{a}x the {phrase} is w{b}x" for phrase, (a, b) in zip(chosen, noise, strict=True)],
            "user": [user] * count if user else random.integers(300, size=count).astype(str),
            "time": at(start) + random.uniform(0, days * DAY, count),
        }
    )


class Stream:
    def __init__(self):
        self.lexicon, self.parts = Lexicon(), {}
        self.labeller = Labeller.load({}, self.lexicon)
        self.registry = [Topic(id, f"topic {id}", []) for id in range(OTHERS + 2)]

    def learn(self, *frames, batch=2000, shuffled=False, after_each=lambda: None):
        own = pl.concat(frames)
        others = own.with_columns(topic=pl.int_range(pl.len()) % OTHERS)
        others = others.with_columns(text=pl.format("the other{}x is n{}x", "topic", pl.col("time").hash()))
        posts = pl.concat([own, others]).sort(pl.col("time").hash() if shuffled else "time")
        for part in posts.iter_slices(batch):
            read = self.lexicon.read(tokenise(part["text"]), keys_of(part["user"]), part["time"].to_numpy())
            self.labeller.learn(read, part["topic"].to_numpy())
            after_each()
        return self

    def topic(self, id=OTHERS):
        self.registry = self.labeller.describe(self.registry)
        self.parts |= self.labeller.save()
        return self.registry[id]

    def restart(self):
        self.topic()
        self.lexicon = Lexicon()
        self.labeller = Labeller.load(self.parts, self.lexicon)

    def periods(self):
        self.topic()
        older = PeriodCells.load(self.parts.get(PERIOD_PARTS[0]))
        survivors = np.array([t.id if t.merged_into is None else t.merged_into for t in self.registry])
        return PeriodCounts([older, PeriodCells.load(self.parts.get(PERIOD_PARTS[1]), older)], survivors)

    def label_for(self, since, until):
        return self.periods().labels([(at(since), at(until))], [OTHERS])[0].get(OTHERS)


def parts_of(label):
    return set(label.split(", "))


def cuba_then_ukraine():
    return posts_on(9, ["cuba", "havana"], 9000, days=300), posts_on(9, ["ukraine"], 2500, "2022-03-01")


@pytest.mark.parametrize("restarts", [False, True])
def test_the_label_describes_all_posts_and_the_recent_label_the_latest(restarts):
    stream = Stream()
    topic = stream.learn(
        *cuba_then_ukraine(), after_each=stream.restart if restarts else stream.topic
    ).topic()
    assert topic.label.endswith("ukraine") and parts_of(topic.label) == {"cuba", "havana", "ukraine"}
    assert topic.recent_label.startswith("ukraine") and topic.subject
    assert topic.posts == pytest.approx(11_500, rel=0.1)


@pytest.mark.parametrize("shuffled", [False, True])
def test_each_period_has_its_own_label(shuffled):
    stream = Stream().learn(*cuba_then_ukraine(), shuffled=shuffled)
    assert parts_of(stream.label_for("2021-01-01", "2022-01-01")) == {"cuba", "havana"}
    assert parts_of(stream.label_for("2021-05-03", "2021-05-04")) == {"cuba", "havana"}
    assert stream.label_for("2022-03-01", "2022-04-01") == "ukraine"
    assert stream.label_for("2019-01-01", "2019-02-01") is None


def test_old_posts_that_arrive_last_are_not_recent():
    stream, (old, new) = Stream(), cuba_then_ukraine()
    stream.learn(new).restart()
    assert stream.learn(old).topic().recent_label == "ukraine"


def test_days_weeks_and_months_are_those_of_the_calendar():
    days = {"2021-01-30": "ant", "2021-01-31": "bee", "2021-02-01": "cod"}  # Saturday to Monday
    stream = Stream().learn(*(posts_on(9, [word], 300, day, days=1) for day, word in days.items()))
    assert stream.label_for("2021-01-31", "2021-02-01") == "bee"
    assert parts_of(stream.label_for("2021-01-25", "2021-02-01")) == {"ant", "bee"}
    assert parts_of(stream.label_for("2021-01-31", "2021-02-02")) == {"bee", "cod"}
    assert stream.label_for("2021-02-01", "2021-03-01") == "cod"


def test_a_periods_label_does_not_depend_on_what_else_is_asked():
    stream = Stream().learn(posts_on(9, [f"tie{number}x" for number in range(12)], 2000, days=140))
    weeks = [(start, start + 7 * DAY) for start in at("2021-01-04") + 7 * DAY * np.arange(19)]
    together = [labels[9] for labels in stream.periods().labels(weeks, range(OTHERS + 1))]
    alone = stream.periods()
    assert together == [alone.labels([week], [9])[0][9] for week in weeks]


def test_publishing_changes_no_label():
    quiet, busy = Stream().learn(*cuba_then_ukraine()), Stream()
    assert busy.learn(*cuba_then_ukraine(), after_each=busy.topic).topic() == quiet.topic()
    assert busy.registry == quiet.registry


def test_moving_to_a_pruned_lexicon_loses_nothing_unpublished(monkeypatch):
    monkeypatch.setattr(LabelParameters, "open_period_rows", 100)
    stream = Stream().learn(*cuba_then_ukraine())
    stream.labeller = stream.labeller.moved_to(Lexicon())
    assert parts_of(stream.topic().label) == {"cuba", "havana", "ukraine"}
    assert parts_of(stream.label_for("2021-01-01", "2021-03-01")) == {"cuba", "havana"}


def test_a_survivor_is_labelled_by_the_posts_of_both():
    stream = Stream().learn(posts_on(9, ["ant"], 500), posts_on(10, ["bee"], 900))
    stream.restart()
    stream.registry[10] = Topic(10, "bee", ["bee"], "merged", merged_into=9)
    assert stream.topic().label == stream.label_for("2021-01-01", "2021-02-01") == "bee, ant"
    stream.restart()
    assert stream.topic().label == "bee, ant"


def test_a_dormant_topic_keeps_its_label_and_few_counts(monkeypatch):
    monkeypatch.setattr(LabelParameters, "window_posts", 100)
    stream = Stream().learn(posts_on(9, [f"ant is rare{number}x" for number in range(60)], 500))
    stream.registry[9] = replace(stream.topic(), state="dormant")
    assert stream.topic().label == "ant"
    counts = stream.labeller.moved_to(Lexicon()).save()["labels_lifetime"].arrays["groups"]
    assert np.count_nonzero(counts == 9) == LabelParameters.dormant_terms + 1


def test_words_that_belong_together_are_shown_as_a_phrase():
    phrases = ["supreme court"] * 3 + ["martin luther king"] * 2 + ["judge"]
    assert (
        Stream().learn(posts_on(9, phrases, 600)).topic().label == "supreme court, martin luther king, judge"
    )


@pytest.mark.parametrize("restarts", [False, True])
def test_a_label_spends_no_part_on_posts_that_it_already_fits(restarts):
    stream, storm = Stream(), ["flood in river at levee of delta by night"]
    posts = posts_on(9, storm * 7 + ["strike"] * 2 + ["blackout"], 3000)
    label = stream.learn(posts, after_each=stream.restart if restarts else stream.topic).topic().label
    assert label.split(", ")[1:] == ["strike", "blackout"]


def test_the_half_of_a_split_bears_its_parents_label_until_it_has_posts():
    stream = Stream().learn(posts_on(9, ["ant"], 100))
    stream.registry[10] = Topic(10, "topic 10", [], parent=9)
    assert stream.topic(10).label == "ant"
    assert stream.learn(posts_on(10, ["bee"], 8)).topic(10).label.startswith("bee")


def test_one_authors_template_stays_out_of_a_label():
    template = posts_on(9, ["day 5 of-2021 report"], 550, user="bot")
    topic = Stream().learn(posts_on(9, ["ant", "bee"], 450), template).topic()
    assert parts_of(topic.label) == parts_of(topic.recent_label) == set(topic.words[:2]) == {"ant", "bee"}
    assert not {"of-2021", "report"} & set(topic.words)


def test_one_persons_archive_still_gets_labels():
    topic = Stream().learn(posts_on(9, ["ant", "bee"], 400, user="me")).topic()
    assert parts_of(topic.label) == {"ant", "bee"} and topic.subject


def test_copies_of_a_text_count_once():
    copies = posts_on(9, ["x"], 3000).with_columns(text=pl.lit("RT @star: zebra giveaway"))
    assert Stream().learn(posts_on(9, ["ant"], 300), copies).topic().label == "ant"


@pytest.mark.parametrize(
    ("phrases", "subject"),
    [
        (["thanks", "happy birthday", "congrats"], False),
        ([f"thing{number}x" for number in range(500)], False),
        (["thanks to the nurses", "great for nurses"], True),
    ],
)
def test_rituals_and_topics_that_no_label_fits_are_chatter(phrases, subject):
    topic = Stream().learn(posts_on(9, phrases, 600)).topic()
    assert topic.subject == subject and topic.words


def test_a_topic_with_no_words_is_chatter():
    posts = posts_on(9, ["x"], 100).with_columns(text=pl.format("😀 @friend {}", pl.int_range(pl.len())))
    topic = Stream().learn(posts).topic()
    assert (topic.label, topic.subject) == ("topic 9", False)


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [
        (["大きな地震がありました", "これは地震です"], "地震"),
        (["我们的经济是这样的", "他们在看经济"], "经济"),
        (["รัฐบาลจะมาแล้ว", "ไม่มีรัฐบาล"], "รัฐบาล"),
    ],
)
def test_scripts_without_spaces_are_labelled_by_real_words(phrases, expected):
    assert Stream().learn(posts_on(9, phrases, 200)).topic().label.split(", ")[0] == expected


def test_a_label_from_before_the_counts_stays_until_there_are_enough_posts():
    stream = Stream()
    stream.registry[9] = Topic(9, "old", ["old"])
    assert stream.learn(posts_on(9, ["ant"], 5)).topic().label == "old"
    assert stream.learn(posts_on(9, ["ant"], 50)).topic().label == "ant"


def test_a_new_topic_is_named_at_once():
    stream = Stream().learn(posts_on(9, ["ant"], 30))
    assert stream.labeller.describe(stream.registry, everything=False)[9].label == "ant"


def test_memory_is_bounded_and_a_late_word_still_takes_over(monkeypatch):
    for name, value in {"window_posts": 300, "period_rows": (50, 50, 300), "open_period_rows": 100}.items():
        monkeypatch.setattr(LabelParameters, name, value)
    stream, sizes = Stream(), []
    for year in range(2010, 2016):
        words = [f"y{year}n{number}x" for number in range(50)] if year < 2014 else ["ant"]
        stream.learn(posts_on(9, words, 5000, f"{year}-01-01", days=365)).topic()
        sizes.append(sum(len(part.arrays["posts"]) for part in stream.parts.values()))
    assert max(sizes) < 1500 and stream.topic().label.startswith("ant")
    assert stream.label_for("2015-12-01", "2016-01-01") == "ant"

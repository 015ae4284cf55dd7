from mumd.settings.inputs import InputSettings
from mumd.studies.tweets import read_tweets
from tests.helpers import write_lines


def read(*paths):
    return read_tweets(paths, InputSettings(), lambda step: None)


def test_two_files_that_both_number_their_rows_are_both_read_but_a_copy_is_not(posts, tmp_path):
    paths = [tmp_path / name for name in ("first.csv", "second.csv", "copy.csv")]
    first, second = (part.drop("id").with_row_index("id") for part in (posts[:300], posts[300:600]))
    for path, table in zip(paths, (first, second, first.reverse()), strict=True):
        table.write_csv(path)
    tweets = read(*paths)
    assert (len(tweets), tweets.skipped) == (600, {"repeat": 300})


def test_deleted_posts_and_accounts_that_are_still_suspended_are_left_out(tmp_path):
    def tweet(id, user):
        author = {"id_str": user, "screen_name": f"name{user}"}
        return {
            "id_str": id,
            "text": f"rocket {id}",
            "created_at": "Wed Oct 10 20:19:24 +0000 2018",
            "user": author,
        }

    records = [tweet("11", "1"), tweet("12", "1"), tweet("21", "2"), tweet("31", "3")]
    records.append({"delete": {"status": {"id_str": "12", "user_id_str": "1"}}})
    records += [{"user_suspend": {"id": 2}}, {"user_suspend": {"id": 3}}, {"user_unsuspend": {"id": 3}}]
    tweets = read(write_lines(tmp_path / "stream.jsonl", records))
    assert (tweets.ids.to_list(), tweets.skipped) == (["11", "31"], {"deleted": 1, "hidden": 1})

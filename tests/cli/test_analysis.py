"""The commands of docs/analysis.md run, and give the answers that the page says they do."""

import re

from tests.test_docs import ROOT, shell

PAGE = (ROOT / "docs/analysis.md").read_text()


def test_the_worked_analysis_runs_and_is_true(capsys):
    _, flood, robotaxis, user, camps, _ = map(shell, re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
    assert "2025-04-07" in flood and flood.lower().count("flood") > 3

    assert re.search(r"Born: 2025-04-(1[5-9]|2\d|30)", robotaxis)
    audience = [line.split()[0] for line in robotaxis.rpartition("score")[2].strip().splitlines()]
    assert len(audience) == 10 and all(name.startswith("pixel_") for name in audience)

    march, may = (re.search(rf"^2025-{month}-01 .*", user, re.MULTILINE)[0] for month in ("03", "05"))
    assert "robotaxi" not in march and "robotaxi" in may
    risen = user.partition("More in pixel_1, 2025-05")[2].splitlines()[2]
    assert "robotaxi" in risen and "chance" not in risen

    homebodies, wonks = (re.findall(r"^\d+ .*", side, re.MULTILINE) for side in camps.split("More in ")[1:])
    for rows, subjects in [
        (homebodies, ["recipe|sourdough", "seedlings|compost"]),
        (wonks, ["ballot|election", "inflation|rates"]),
    ]:
        assert len(rows) == 2 and all(re.search(words, " ".join(rows)) for words in subjects)

    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert float(capsys.readouterr().out) == 36_000

import os
import re
import subprocess

from tests.helpers import MUMD, mumd


def test_other_commands_say_how_to_reach_a_demo_that_is_being_served(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    command = [*MUMD, "demo", "--posts", "1000", "--serve", "0"]
    with subprocess.Popen(
        command, env=env, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as demo:
        try:
            folder = next(line for line in demo.stderr if "--state" in line).split()[-1]
            assert mumd("status", env=env, check=False).stderr.endswith(f"has --state {folder}\n")
            assert re.search(r"Posts: +1,000 read", mumd("status", "--state", folder).stdout)
        finally:
            demo.terminate()
    assert "demo that is running" not in mumd("status", env=env, check=False).stderr

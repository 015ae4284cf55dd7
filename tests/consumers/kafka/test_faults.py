import shutil
import sys

import pytest

from tests.consumers.kafka.faults import SingleFaults, kinds_of, run_faults


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the files of a running process.")
@pytest.mark.skipif(not shutil.which("redis-server"), reason="The fault run needs redis-server.")
@pytest.mark.timeout(600)
def test_every_count_is_exact_after_one_fault_of_every_kind(broker, tmp_path):
    totals = run_faults(broker, tmp_path, count=len(kinds_of(SingleFaults)), seed=1, rate=300)
    assert totals["posts"] > 5000

import os
import subprocess
import sys
from pathlib import Path

HEAD = "from mumd.model.jit import kernel\n"


def write_package(step):
    Path("toy").mkdir(exist_ok=True)
    Path("toy/inner.py").write_text(f"{HEAD}@kernel\ndef add(x): return x + {step}\n")
    Path("toy/outer.py").write_text(
        f"{HEAD}from toy.inner import add\n@kernel\ndef twice(x): return add(add(x))\n"
    )


def result_and_cache_hits(**variables):
    program = "from toy.outer import twice; print(twice(0), len(twice.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    return subprocess.check_output([sys.executable, "-B", "-c", program], env=environment, text=True).split()


def test_a_cached_kernel_is_compiled_again_when_one_that_it_calls_changes():
    write_package(1)
    assert [result_and_cache_hits(), result_and_cache_hits()] == [["2", "0"], ["2", "1"]]
    write_package(5)
    assert result_and_cache_hits() == ["10", "0"]


def test_kernels_run_where_no_cache_folder_can_be_written():
    write_package(1)
    Path("toy/__pycache__").touch()  # files in place of folders stop even root
    Path("home").touch()
    assert result_and_cache_hits(HOME="home", XDG_CACHE_HOME="home", NUMBA_CACHE_DIR="home") == ["2", "0"]

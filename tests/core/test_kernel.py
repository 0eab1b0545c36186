import re

import pytest

from tests.support import python

RULE = "from pentathlon.kernel import kernel\nfrom sizes import STEP\n@kernel\ndef rule(x):\n    return x {} STEP\n"
LOOP = """
import rule
from pentathlon.kernel import kernel

def specialised(step):
    @kernel
    def loop(x):
        return step(step(x))
    return loop

@kernel
def other_rule(x):
    return -x

first, second = specialised(rule.rule), specialised(other_rule)
print(first(5), second(5), sum(first.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    def run(operator="+", step=2, cache="cache"):
        if operator:
            (tmp_path / "rule.py").write_text(RULE.format(operator))
            (tmp_path / "sizes.py").write_text(f"STEP = {step}")
        return python(LOOP, tmp_path, PENTATHLON_CACHE=str(tmp_path / cache), PYTHONDONTWRITEBYTECODE="1")

    return run


def test_a_specialised_loop_is_cached_until_a_rule_or_constant_elsewhere_changes(run, tmp_path):
    assert run() == "9 5 0"
    assert run() == "9 5 1"
    assert run(operator="*") == "20 5 0"
    assert run(operator="*", step=3) == "45 5 0"
    for file in (tmp_path / "cache" / "kernels").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert run(operator="*", step=3) == "45 5 0"


PAYOFFS = "from typing import NamedTuple\nclass Payoffs(NamedTuple):\n    {}: float\n    {}: float\n"
PAY = """
from typing import NamedTuple
from pentathlon.kernel import kernel

class Table(NamedTuple):
    payoffs: tuple
    size: int

@kernel
def pay(table):
    return table.payoffs.win

table = Table(Payoffs(win=1.0, loss=-1.0), 3)
print(pay(table), pay(table), sum(pay.stats.cache_hits.values()))
"""


def test_an_argument_whose_class_is_reordered_or_moved_is_compiled_anew(tmp_path):
    def run(module, *fields):
        (tmp_path / f"{module}.py").write_text(PAYOFFS.format(*fields))
        variables = {"PENTATHLON_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        printed = python(f"from {module} import Payoffs\n{PAY}", tmp_path, **variables)
        (tmp_path / f"{module}.py").unlink()
        return printed

    assert run("here", "win", "loss") == "1.0 1.0 0"
    assert run("here", "loss", "win") == "1.0 1.0 0"
    assert run("there", "loss", "win") == "1.0 1.0 0"
    assert run("there", "loss", "win") == "1.0 1.0 1"  # Loaded once, though Table belongs to the main script.


def test_a_new_loop_can_call_a_cached_kernel_on_a_class_of_the_main_script(tmp_path):
    script = PAYOFFS.format("win", "loss") + PAY
    loop = "@kernel\ndef twice(table):\n    return 2 * pay(table)\nprint(twice(table))"
    python(script, tmp_path, PENTATHLON_CACHE=str(tmp_path))
    assert python(script + loop, tmp_path, PENTATHLON_CACHE=str(tmp_path)).split() == ["1.0", "1.0", "1", "2.0"]


def test_a_file_with_damaged_machine_code_or_that_of_another_kernel_is_a_miss(run, tmp_path):
    run()
    files = sorted((tmp_path / "cache" / "kernels").glob("loop_*"))
    contents = [file.read_bytes() for file in files]
    for file, content in zip(files, reversed(contents), strict=True):
        file.write_bytes(content)
    assert run() == "9 5 0"
    for file, content in zip(files, contents, strict=True):
        code = re.search(rb"\x7fELF|\xcf\xfa\xed\xfe|\.text", content).end() + 60
        file.write_bytes(content[:code] + b"\xff" * 200 + content[code + 200 :])
    assert run() == "9 5 0"
    assert run() == "9 5 1"


@pytest.mark.parametrize(
    "names", [["compiler.CompileResult._rebuild"], ["caching.NullCache", "options.DefaultOptions"]], ids=str
)
def test_with_a_numba_that_lacks_the_private_names_kernels_compile_without_the_cache(names, tmp_path):
    hiding = "".join(f"    patch.delattr('numba.core.{name}')\n" for name in names)
    code = f"import pytest\nwith pytest.MonkeyPatch.context() as patch:\n{hiding}    import pentathlon.kernel\n"
    code += PAYOFFS.format("win", "loss") + PAY
    assert python(code, tmp_path, PENTATHLON_CACHE=str(tmp_path / "cache")) == "1.0 1.0 0"
    assert not (tmp_path / "cache").exists()

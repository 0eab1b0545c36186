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

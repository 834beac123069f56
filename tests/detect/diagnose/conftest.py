import pytest

from tests.detect.diagnose.bench import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.write({"weather.py": "def handle(a, b):\n    return a / b\n"})
    return bench

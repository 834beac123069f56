import pytest

from selffix.core.records.incidents import Incident
from selffix.repair.verify import logged_line

CODE = """def handle(n):
    rows = fetch(  # Slow.
        "café", token="s3cret", few=n < 3,
    )
    return rows[0]
"""


@pytest.mark.parametrize(
    ("logged", "found"),
    [
        ("rows = fetch('café', token='s3cret', few=n<3)", True),
        ('rows = fetch(\\"caf\\u00e9\\", token=\\"s3cret\\")', True),
        ("&quot;café&quot;, token=&quot;s3cret&quot;, few=n &lt; 3,", True),
        ('"café", token="***", few=n < 3,', True),
        ('"café", token=[REDACTED], few=n < 3,', True),
        ("rows = fe... [truncated]", True),
        ("\x1b[35mreturn\x1b[0m rows[0]  # the first", True),
        ("return rows[1]", False),
        (None, None),
    ],
)
def test_a_line_is_found_however_it_is_spelt(logged, found):
    incident = Incident.model_construct(source_line=logged)
    assert logged_line.is_in(CODE, incident) is found

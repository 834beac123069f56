"""Print the number of words in each file that is named."""

import sys
from pathlib import Path

for name in sys.argv[1:]:
    words = Path(name).read_text(encoding="utf-8").split()
    print(f"{name}: {len(words)} words")

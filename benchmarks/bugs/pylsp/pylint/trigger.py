from hosting import diagnostics

diagnostics("pylint", "import os\n", workspace=False)

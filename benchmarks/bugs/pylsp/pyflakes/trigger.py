from hosting import diagnostics

diagnostics("pyflakes", "# coding: utf-9\nprice = 3\n")

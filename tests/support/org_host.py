"""The example Lisp host, on a port of its own choosing."""

import re
import subprocess

from tests.support.lisp import EXAMPLE
from tests.support.site import until


class OrgHost:
    def __init__(self, site):
        command = ["sbcl", "--script", EXAMPLE / "host.lisp", site.skills, "0"]
        self._log = site.log
        self._process = site.start(command, site.log.name, stdin=subprocess.PIPE)
        self.address = until(lambda: re.search(r"Listening on (\S+)\n", site.log.read_text()))[1]

    def tell(self, text):
        self._process.stdin.write(f"{text}\n".encode())
        self._process.stdin.flush()

    def logged(self, text):
        return self._log.read_text().count(text)

"""conda_install.py FOLDER SPEC: install from conda-forge, on a machine without micromamba."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str, spec: str) -> None:
    packages = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
    await install(packages, target_prefix=folder, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # Rattler's threads may still run, and would crash a Python that is shutting down.

from hosting import run
from inputs import FILES

# The lines of environments that run side by side must not be grouped.
for arguments, grouped in ((["-p", "all"], False), (["-p", "2"], False), ([], True), (["r"], True)):
    done, folder = run(FILES, *arguments)
    assert done.returncode == 0, done.stdout
    assert sorted(it.stem for it in folder.glob("*.ran")) == ["lint", "unit"], done.stdout
    assert ("::group::tox: unit" in done.stdout) == grouped, (arguments, done.stdout)

from inputs import export


def exported(**needs):
    run = export(**needs)
    assert run.returncode == 0, run.stdout
    return sorted(
        line.split()[0] for line in run.stdout.splitlines() if " @ " in line or "==" in line
    )


assert exported(garden=["seeds"], seeds=["garden", "soil"], soil=[]) == ["seeds", "soil"]
assert exported(garden=["seeds"], seeds=["soil"], soil=[]) == ["seeds", "soil"]

# A lock file that lacks a package is still an error, and no shorter list.
run = export(drop="soil", garden=["seeds"], seeds=["soil"], soil=[])
assert run.returncode != 0 and "soil" in run.stdout, run.stdout

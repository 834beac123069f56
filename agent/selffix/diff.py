import difflib
import io


def unified_diff(file: str, old: str, new: str) -> str:
    """A patch that `git apply` takes in the skills folder, exact to the line ending."""
    name = f"{file}\t" if " " in file else file
    lines = difflib.unified_diff(_lines(old), _lines(new), f"a/{name}", f"b/{name}")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    # Unlike str.splitlines, this breaks only where git does.
    return io.StringIO(text, newline="\n").readlines()

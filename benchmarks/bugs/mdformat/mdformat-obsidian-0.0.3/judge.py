from hosting import formatted

# It may stay a plain quotation, or become a callout, but not a folded one.
for word in ("NOTE", "Warning"):
    result = formatted(f"Garden\n======\n\n> **{word}**\n> Water the pears.\n")
    assert result.startswith("# Garden\n\n> ") and "> Water the pears." in result, result
    assert word.upper() in result.upper() and "]-" not in result, result

for mark in ("", "-"):
    result = formatted(f"> [!tip]{mark}\n> Water the pears.\n")
    assert result.splitlines()[0] == f"> [!TIP]{mark}" and "> Water the pears." in result, result

from hosting import formatted

result = formatted("Index\n=====\n\n```{tableofcontents}\n```\n")
assert result.split() == ["#", "Index", "```{tableofcontents}", "```"], result

result = formatted("```{image} pear.png\n:width:   20px\n```\n")
assert result == "```{image} pear.png\n---\nwidth: 20px\n---\n```\n", result
result = formatted("```{note}\n---\nclass:    tip\n---\nRipe.\n```\n")
assert result == "```{note}\n---\nclass: tip\n---\nRipe.\n```\n", result
assert formatted("```{note}\nRipe.\n```\n") == "```{note}\nRipe.\n```\n"

from hosting import log

print(log("# Index\n\n```{tableofcontents}\n```\n"))

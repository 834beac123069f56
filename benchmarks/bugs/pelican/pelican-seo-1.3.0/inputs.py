from hosting import document

FILES = {
    "content/pears.html": document("Pears", date="2020-03-04", disallow="True"),
    "content/plums.html": document("Plums", date="2020-03-05"),
    "content/pages/about.html": document("About", date="2020-01-02", disallow="True"),
}

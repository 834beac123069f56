from hosting import document

FILES = {
    "content/pears.html": document("Pears", date="2020-03-04"),
    "content/pages/about.html": document("About"),
    "content/pages/prices.html": document("Prices", date="2019-01-02", modified="2020-02-01"),
    "content/pages/visit.html": document("Visit", date="2019-06-07"),
}

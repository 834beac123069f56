from hosting import document

SETTINGS = {"THEME_TEMPLATES_OVERRIDES": ["templates"]}
TEMPLATE = (
    "{{ article.featured_image or 'none' }}|{{ article.featured_caption }}|{{ article.content }}"
)


def blog(body, **metadata):
    article = document("Pears", body, date="2020-03-04", caption="In May", **metadata)
    return {"content/pears.html": article, "templates/article.html": TEMPLATE}

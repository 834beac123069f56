from hosting import document

SETTINGS = {"THEME_TEMPLATES_OVERRIDES": ["templates"]}
TEMPLATE = "{{ article.featured_image or 'none' }}|{{ article.content }}"


def blog(body, **metadata):
    article = document("Pears", body, date="2020-03-04", **metadata)
    return {"content/pears.html": article, "templates/article.html": TEMPLATE}

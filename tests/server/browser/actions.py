"""What a person does in the browser."""

import re

from playwright.sync_api import expect


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, done):
    press(page, "Enter")
    expect(page.locator("#done")).to_have_text(f"{done} done")
    wait(page)


def wait(page):
    """Until the editor has the server's reply, and takes keys again."""
    expect(page.locator("[aria-busy=false]")).to_be_visible()


def button(page, name):
    """The one whose text starts so. Its key may follow."""
    return page.get_by_role("button", name=re.compile(f"^{re.escape(name)}"))


def expect_marks(page, *texts):
    expect(page.locator("main mark")).to_have_text(list(texts))


def long_text(name, pages):
    """Ten tokens a sentence and 40 sentences a page. Each sentence starts with `name` and its number."""
    return " ".join(f"{name}{n} had some more rain than we had hoped." for n in range(40 * pages))


def open_tab(page, name):
    """Go from any page of a project to one of its lead's tabs."""
    page.goto(f"{re.match(r'.*/projects/[0-9]+', page.url)[0]}#{name}")
    expect(page.locator("nav [aria-current]").last).to_have_text(name.title())


def agree(page):
    """Answer the page's question with its main button."""
    page.locator("dialog .primary").click()


def visit(page, server, person, path):
    """Open a page as somebody who has logged in at the API."""
    page.context.add_cookies([{"name": "alner_login", "value": person.headers["Authorization"][7:], "url": server.url}])
    page.goto(server.url + path)

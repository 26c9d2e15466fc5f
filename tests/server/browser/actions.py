from playwright.sync_api import expect


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, done):
    press(page, "Enter")
    expect(page.locator("#done")).to_have_text(f"{done} done")

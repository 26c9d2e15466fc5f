from playwright.sync_api import expect

from tests.server.browser.actions import press, save
from tests.server.people import PASSWORD, Person


def test_by_keyboard_with_emoji_a_split_word_undo_and_a_correction(editor, page):
    text = "👍🏽 <script>x</script> cafe\u0301s in New York"
    lead = editor(text, guidelines="<img src=x onerror=alert(1)>")
    press(page, "End Shift+ArrowLeft 2 Home 1 u End ArrowLeft ArrowLeft ArrowLeft w")
    press(page, "Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 1 c")
    page.keyboard.type("u 1")
    press(page, "Enter")
    assert page.locator("main img, main script, main b").count() == 0
    save(page, 1)
    assert lead.labels() == {text: [("cafe\u0301", "X"), ("New York", "<b>Y</b>")]}
    assert lead.get("/status")["comments"][0]["comment"] == "u 1"
    press(page, "b")
    expect(page.locator("mark")).to_have_count(2)
    press(page, "ArrowDown Delete Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {text: [("New York", "<b>Y</b>")]}


def test_by_mouse_in_chinese(editor, page):
    lead = editor("我住在北京和Oslo。")
    units = page.locator(".unit")
    page.get_by_role("button", name="<b>Y</b>").click()
    units.nth(2).drag_to(units.nth(4))
    units.nth(3).drag_to(units.nth(4))
    page.locator(".type").first.click()
    units.nth(6).dblclick()
    units.nth(0).dblclick()
    page.get_by_role("button", name="Remove").click()
    save(page, 1)
    assert [*lead.labels().values()] == [[("北京", "<b>Y</b>"), ("Oslo", "X")]]


def test_right_to_left(editor, page):
    lead = editor("CNN زار مدينة القاهرة أمس")
    first, second = (page.locator(".unit").nth(place).bounding_box()["x"] for place in (1, 2))
    press(page, "ArrowLeft ArrowLeft Shift+ArrowLeft 1")
    save(page, 1)
    assert (first > second, [*lead.labels().values()]) == (True, [[("مدينة القاهرة", "X")]])


def test_joining_sentences_in_their_context(editor, page):
    lead = editor("They saw Help! The Film twice.")
    is_first = page.locator(".own").inner_text().startswith("They")
    assert page.locator(".context").all_inner_texts() == (
        ["", "The Film twice."] if is_first else ["They saw Help!", ""]
    )
    press(page, "j" if is_first else "J")
    expect(page.locator(".unit")).to_have_count(8)
    press(page, "Home ArrowRight ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 1")
    save(page, 1)
    assert [(record["spans"][0]["end"], "sentences" in record) for record in lead.exported()] == [(23, False)]


def test_time_away_does_not_count_and_an_unsent_answer_outlives_the_page(editor, page):
    page.clock.install()
    lead = editor("In Oslo")
    for step, milliseconds in (("Home", 10_000), ("End", 600_000)):
        press(page, step)
        page.clock.fast_forward(milliseconds)
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.clock.fast_forward(20_000)
    page.evaluate("() => { window.fetch = () => Promise.reject(); }")  # until the page is loaded again
    press(page, "1 Enter")
    expect(page.get_by_role("alert")).to_contain_text("this browser keeps your answer")
    assert lead.get("/status")["labelled"]["sentences"] == 0
    page.reload()
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {"In Oslo": [("Oslo", "X")]}
    assert 40 <= lead.get("/status")["people"][0]["seconds"] < 58


def test_a_disagreement_is_settled_side_by_side(editor, editing, page):
    server, admin = editing
    lead = editor("Bank of Oslo", overlap=1)
    admin.post("/users", {"name": "other", "password": PASSWORD, "is_admin": True}, status=201)
    other = Person(admin.client, "other").at(lead.project_id)
    other.answer(other.next(), "Oslo")
    press(page, "1")
    save(page, 1)
    page.goto(f"{server.url}/projects/{lead.project_id}#agreement")
    page.locator(".version", has_text="other").get_by_role("button").click()
    expect(page.get_by_text("0 to settle")).to_be_visible()
    assert lead.labels() == {"Bank of Oslo": [("Oslo", "X")]}

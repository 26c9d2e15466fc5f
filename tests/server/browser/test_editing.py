"""Marking text with the keyboard, the mouse and a finger."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, expect_marks, long_text, press, save

pytestmark = pytest.mark.slow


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


def test_keys_under_a_russian_layout(editor, page):
    lead = editor("In Oslo")
    keyboard = page.context.new_cdp_session(page)
    for key, code in (("ц", "KeyW"), ("2", "Digit2"), ("г", "KeyU"), ("1", "Digit1")):  # split, label, undo, label
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code})
    save(page, 1)
    assert lead.labels() == {"In Oslo": [("I", "X")]}


def test_the_pointer_labels_its_words_at_the_foot_of_a_long_page_and_nothing_scrolls(editor, page):
    editor(long_text("A", 1), kind="plain")
    passage = page.locator(".passage")
    passage.evaluate("passage => passage.scrollTop = 150")
    lowest_line = passage.evaluate("""passage => {
        const frame = passage.getBoundingClientRect();
        const words = [...passage.querySelectorAll(".unit")]
            .map((unit) => [unit.textContent, unit.getBoundingClientRect()])
            .filter(([, box]) => box.bottom < frame.bottom);
        return words.filter(([, box]) => box.top === words.at(-1)[1].top)
            .map(([text, box]) => [text, box.x + box.width / 2, box.y + box.height / 2]);
    }""")
    (first, *first_at), (dragged, *dragged_at) = lowest_line[0], lowest_line[4]
    page.mouse.move(dragged_at[0] - 1, dragged_at[1])
    page.mouse.down()
    page.mouse.move(*lowest_line[5][1:], steps=4)
    page.mouse.up()
    page.mouse.dblclick(*first_at)
    marked = page.locator("mark").evaluate_all(
        "marks => marks.map((mark) => [...mark.querySelectorAll('.unit')].map((unit) => unit.textContent))"
    )
    assert marked == [[first], [dragged, lowest_line[5][0]]]
    assert passage.evaluate("passage => passage.scrollTop") == 150

    passage.evaluate("passage => passage.scrollTop = 20")
    page.locator(".type").last.click()
    button(page, "Undo").click()
    assert passage.evaluate("passage => passage.scrollTop") == 20
    press(page, "End")
    expect(page.locator(".unit").last).to_be_in_viewport()


def test_a_type_after_remove_labels_nothing(editor, page):
    editor("In Oslo")
    page.locator(".unit").last.dblclick()
    page.locator("mark .unit").click()
    button(page, "Remove").click()
    page.locator(".type").last.click()
    expect(page.locator(".type").last).to_have_attribute("aria-pressed", "true")
    expect_marks(page)


def test_an_earlier_answers_inner_span_is_drawn_and_outlasts_a_change_of_the_outer(editor, page):
    lead = editor("Bank of Oslo")
    lead.answer(lead.next(), "Bank of Oslo", "Oslo")
    page.reload()
    button(page, "Correct earlier").click()
    expect(page.locator("main mark")).to_have_text(["Bank of Oslo", "Oslo"])
    expect(page.locator("main mark mark")).to_have_text("Oslo")
    press(page, "2 Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {"Bank of Oslo": [("Bank of Oslo", "<b>Y</b>"), ("Oslo", "X")]}


@pytest.mark.parametrize("page", [{"viewport": {"width": 360, "height": 740}, "has_touch": True}], indirect=True)
def test_by_finger_at_phone_width(editor, page):
    lead = editor("They flew to New York City")
    for place in (3, 5):
        page.locator(".unit").nth(place).tap()
    page.locator(".type").first.tap()
    assert page.locator("main").evaluate("main => main.scrollWidth") <= 360
    button(page, "Save").tap()
    expect(page.locator("#done")).to_have_text("1 done")
    assert [*lead.labels().values()] == [[("New York City", "X")]]

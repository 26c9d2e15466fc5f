from playwright.sync_api import expect


def test_settings_keep_what_is_typed_while_a_type_is_added(editor, page):
    lead = editor("In Oslo")
    page.goto(page.url.removesuffix("/annotate") + "#settings")
    page.get_by_label("Guidelines").fill("Towns only.")
    page.get_by_label("New type").fill("Z")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("button", name="Rename")).to_have_count(3)
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_role("button", name="Save").click()
    assert lead.get("")["settings"]["guidelines"] == "Towns only."

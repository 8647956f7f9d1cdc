from playwright.sync_api import expect


def sign_in(page, url, memory, role, actor=None, **options):
    token = memory.token_create(actor=actor or f"the-{role}", role=role, **options)
    page.goto(url)
    page.get_by_label("Token").fill(token.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return token


def decide(within, button):
    within.get_by_label("Reason").fill("Checked")
    within.get_by_role("button", name=button).click()


def revise(page, **typed):
    page.get_by_text("Revise it").click()
    for label, text in typed.items():
        page.get_by_role("textbox", name=label.replace("_", " "), exact=True).fill(text)
    decide(page.locator("main details.card"), "Revise")


def shows(page, *texts):
    for text in texts:
        expect(page.locator("main")).to_contain_text(text)

"""Finding things in an explorer, as a user would."""

from playwright.sync_api import expect

FLAGGED = '[data-judgment][data-status="needs_review"]'


def card(explorer, step):
    return explorer.locator(f'.ax-card[data-judgment]:has(.ax-strong:text-is("{step}"))')


def switch(explorer, name):
    return explorer.get_by_role("switch", name=name, exact=True)


def press(explorer, name):
    explorer.get_by_role("button", name=name, exact=True).click()


def expect_in_sight(*elements):
    for element in elements:
        expect(element).to_be_in_viewport(ratio=0.99)


def expect_flagged(explorer, *steps):
    titles = explorer.locator(FLAGGED).locator(".ax-strong")
    expect(titles).to_have_count(len(steps))
    assert sorted(titles.all_text_contents()) == sorted(steps)

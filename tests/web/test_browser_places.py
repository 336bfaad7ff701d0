"""In a frame behind a proxy, by keyboard, on a phone, and in the dark."""

import re

from web.proxy import space_before
from web.visitor import expect

DENY_STORAGE = """for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, {get() { throw new DOMException("denied") }})"""


def test_in_a_frame_over_https_without_cookies_or_storage(visit, url, tmp_path):
    you = visit(at=None, ignore_https_errors=True)
    you.page.add_init_script(DENY_STORAGE)
    with space_before(url, tmp_path) as space:
        you.page.goto(space)
        you.view = you.page.frame_locator("iframe")
        you.button("Take the ticket").click()
        you.run("stat -c %a:%U /etc/shadow")
        expect(you.screen).to_contain_text("644:nobody")
        you.button("Copy link").click()
        assert "/spaces/demo/web#play?task=" in you.field("Text to copy").input_value()
        you.page.context.close()


def test_by_keyboard_alone(visit):
    you = visit()
    keyboard = you.page.keyboard

    def go_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return
            keyboard.press(key)
        raise AssertionError(f"{key} never reached {target}")

    go_to(you.button("security_audit"))
    keyboard.press("Enter")
    expect(you.button(re.compile("^Start"))).to_be_focused()
    keyboard.press("Enter")
    expect(you.page.get_by_label("Terminal input")).to_be_focused()
    you.step(lambda: keyboard.type("id\n"))
    go_to(you.page.get_by_role("tab", name="chmod"))
    keyboard.press("ArrowRight")
    expect(you.field("Owner")).to_be_visible()
    go_to(you.button("Submit"), "Shift+Tab")
    keyboard.press("Enter")
    expect(you.region("Result")).to_be_focused()


def test_nothing_overflows_a_phone(visit, url):
    you = visit(viewport={"width": 360, "height": 740}, has_touch=True)

    def fits(shown):
        expect(shown).to_be_visible()
        assert you.page.evaluate("document.documentElement.scrollWidth") == 360

    fits(you.button("security_audit"))
    for task_id in ("certificate_exposure", "triage_easy"):
        you.page.goto(f"{url}/web#oracle?task={task_id}")
        expect(you.page.get_by_role("heading", level=1)).to_have_text(task_id)
        you.button("End").tap()
        fits(you.region("Result"))
    you.tab("Metrics")
    fits(you.page.get_by_role("figure").first)


def test_the_theme_follows_the_system_until_one_is_chosen(visit):
    you = visit(color_scheme="dark")
    body = you.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(16, 23, 27)")
    you.button("Switch between light and dark").click()
    you.page.reload()
    expect(body).to_have_css("background-color", "rgb(244, 246, 246)")

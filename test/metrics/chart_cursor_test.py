"""Reading past values off the status page's charts, with a mouse, a finger or the keys."""

import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness import wait_until


@pytest.fixture
def visit(page, overloaded):
    """Returns once the charts have some past, in which the queue was longer than it is now."""

    def visit(**screen):
        page.emulate(**screen)
        page.visit(overloaded.addresses["http"])
        wait_until(lambda: len(page.plotted()) >= 6)
        page.execute_script("document.querySelector('figure').scrollIntoView()")

    return visit


def marked(page):
    """The marker's time in seconds, and the length of the queue that the legend gives for it."""
    hours, minutes, seconds = re.fullmatch(r"(..):(..):(..) UTC", page.text(".marker")).groups()
    time = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
    return time, page.text(".legend .key:last-child .value")


def is_on_screen(page, selector):
    box, width, height = (
        page.box(selector),
        *page.execute_script("return [innerWidth, innerHeight]"),
    )
    return 0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= height


def test_a_mouse_marks_a_time_until_it_leaves(page, visit):
    visit()
    ActionChains(page).move_to_element(page.find_element(By.CLASS_NAME, "plot")).perform()
    page.wait_for(".marker", "UTC")
    ActionChains(page).move_to_element(page.find_element(By.CLASS_NAME, "legend")).perform()
    wait_until(lambda: page.text(".marker") == "")


def test_a_tap_marks_a_time_on_the_chart_and_a_drag_moves_it(page, visit):
    visit(width=360, height=640, phone=True)
    plot = page.box(".plot")
    y, newest = plot["top"] + 60, plot["right"] - 8
    page.touch((newest, y))
    page.wait_for(".marker", "UTC")
    assert is_on_screen(page, ".marker time")
    assert page.box(".marker")["left"] == pytest.approx(newest, abs=8)
    tapped = marked(page)

    page.touch(*[(x, y) for x in range(int(newest), int(plot["left"]) + 60, -20)])
    wait_until(lambda: 3 <= (tapped[0] - marked(page)[0]) % 86_400 < 60)
    assert marked(page)[1] != tapped[1]
    page.picture("touch")

    dragged, rows = marked(page), len(page.plotted())
    wait_until(lambda: len(page.plotted()) > rows)
    assert marked(page) == dragged
    button = page.box(".now")
    page.touch((button["left"] + 5, button["top"] + 5))
    wait_until(lambda: page.text(".marker") == "")


def test_a_finger_on_a_chart_can_still_scroll_the_page(page, visit):
    visit(width=360, height=640, phone=True)
    before, top = page.execute_script("return scrollY"), int(page.box(".plot")["top"])
    page.touch(*[(200, y) for y in range(top + 120, top, -15)])
    wait_until(lambda: page.execute_script("return scrollY") > before)
    assert page.text(".marker") == ""


def test_arrow_keys_step_through_time(page, visit):
    visit()
    press = lambda *keys: ActionChains(page).send_keys(*keys).perform()  # noqa: E731
    plot = page.find_element(By.CLASS_NAME, "plot")
    wait_until(lambda: press(Keys.TAB) or page.switch_to.active_element == plot)
    press(Keys.HOME)
    oldest = marked(page)
    press(*[Keys.ARROW_RIGHT] * 3)
    later = marked(page)
    assert 2 <= (later[0] - oldest[0]) % 86_400 <= 4
    assert later[1] != oldest[1]
    assert plot.get_attribute("aria-valuetext").endswith(f"commands waiting {later[1]}")
    page.picture("keyboard")
    press(*[Keys.ARROW_LEFT] * 9)
    assert marked(page) == oldest
    press(Keys.ESCAPE)
    assert page.text(".marker") == ""

"""Uses a page of the web UI as a person would: with the real mouse and keyboard."""

import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from support import chromium, firefox
from support.run import trueprof
from support.web import Server

ROW_HEIGHT = 20
ROWS = "table.costs tbody .name"
CHIPS = "#filters .chip-text"

in_both_browsers = pytest.mark.parametrize("page", ["chromium", "firefox"], indirect=True)


class Page:
    def __init__(self, driver, servers=None):
        """`servers` is an ExitStack, which stops those that `serve` starts."""
        self.driver = driver
        self.browser = firefox if driver.name == "firefox" else chromium
        self.servers = servers

    def serve(self, *args, at="flamegraph", **options):
        self.server = self.servers.enter_context(Server(*args, **options))
        self.go(at)

    def go(self, path):
        self.open(self.server.url + path)

    def open_file(self, *args):
        trueprof("-flamegraph", "-output=flame.html", *args)
        self.open(Path("flame.html").resolve().as_uri())

    def open(self, url):
        self.driver.get(url)
        self.settle()

    def script(self, source, *args):
        return self.driver.execute_script(source, *args)

    def settle(self):
        """Waits until the view has its data and has drawn it."""
        self.driver.execute_async_script("""const [done] = arguments;
            (function poll() {
              requestAnimationFrame(() => setTimeout(document.querySelector('[aria-busy=true]') ? poll : done));
            })();""")

    def until(self, read, expected):
        """Waits for `read()` to give the expected value."""
        deadline, actual = time.monotonic() + 20, None
        while time.monotonic() < deadline:
            try:
                if (actual := read()) == expected:
                    return self.settle()
            except (NoSuchElementException, StaleElementReferenceException):
                pass
            time.sleep(0.02)
        assert actual == expected, f"{actual!r} is not {expected!r}"

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def expect(self, selector, *texts):
        self.until(lambda: self.texts(selector), list(texts))

    def expect_part(self, selector, part):
        self.until(lambda: part if part in (text := "\n".join(self.texts(selector))) else text, part)

    def find(self, selector, text=""):
        """The first element that holds the text, once there is one."""
        return self.locate(selector, text)["element"]

    def middle_of(self, selector, text=""):
        found = self.locate(selector, text, scrolls=True)
        return found["x"], found["y"]

    def locate(self, selector, text, scrolls=False):
        source = """const [selector, text, scrolls] = arguments;
            const element = [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text));
            if (!element) return null;
            if (scrolls) element.scrollIntoView({ block: 'nearest' });
            const { x, y, width, height } = element.getBoundingClientRect();
            return { element, x: x + width / 2, y: y + height / 2 };"""
        deadline = time.monotonic() + 20
        while not (found := self.script(source, selector, text, scrolls)):
            assert time.monotonic() < deadline, f"{text!r} is not in {self.texts(selector)!r}"
            time.sleep(0.02)
        return found

    def click(self, selector, text="", **how):
        self.browser.click_at(self.driver, *self.middle_of(selector, text), **how)
        self.settle()

    def choose(self, label, text):
        Select(self.find(f"select[aria-label='{label}']")).select_by_visible_text(text)
        self.script("document.activeElement.blur()")
        self.settle()

    def chosen(self, label):
        return Select(self.find(f"select[aria-label='{label}']")).first_selected_option.get_attribute("text")

    def reload(self):
        self.driver.refresh()
        self.settle()

    def press(self, *keys):
        for key in keys:
            ActionChains(self.driver).send_keys(key).perform()
            self.settle()

    def back(self):
        url = self.driver.current_url
        self.driver.back()
        self.until(lambda: self.driver.current_url != url, True)

    @property
    def view(self):
        return urlsplit(self.driver.current_url).path.rpartition("/")[2]

    @property
    def state(self):
        """The URL's parameters; a file has them after the "#"."""
        url = urlsplit(self.driver.current_url)
        return {name: ",".join(values) for name, values in parse_qs(url.query or url.fragment).items()}

    def point_in(self, selector, share, down):
        box = self.script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)
        return box["left"] + share * box["width"], box["top"] + down

    def flame_point(self, line, share):
        """The point on the flame graph's `line`th line from the top, at a share of its width."""
        return self.point_in(".flame-sheet", share, (line + 0.5) * ROW_HEIGHT)

    def box_at(self, line, share):
        """The name in the tooltip there, or None."""
        self.browser.move_to(self.driver, *self.flame_point(line, share))
        self.settle()
        return next(iter(self.texts(".tooltip:not([hidden]) .name")), None)

    def click_box(self, line, share, **how):
        self.browser.click_at(self.driver, *self.flame_point(line, share), **how)
        self.settle()

    def colour_at(self, line, share):
        """Red, green and blue of the canvas, just above a box's text."""
        return self.script(
            """const [line, share] = arguments, canvas = document.querySelector('canvas');
               const pen = new OffscreenCanvas(1, 1).getContext('2d');
               pen.drawImage(canvas, -Math.floor(share * canvas.width), -(line * 20 + 2));
               return [...pen.getImageData(0, 0, 1, 1).data];""",
            line,
            share,
        )[:3]

    def drag(self, start, end):
        self.browser.drag(self.driver, start, end)
        self.settle()

    def console_errors(self):
        return self.browser.console_errors(self.driver)

"""Starts headless Chromium, for the tests and the benchmark."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server"""


# Tests load many pages, and need no new process for each.
THRIFTY_FLAGS = """--disable-site-isolation-trials --renderer-process-limit=1 --disable-smooth-scrolling
    --disable-features=BackForwardCache,SpareRendererForSitePerProcess,RenderDocument,ProactivelySwapBrowsingInstance"""


def start_chromium(width=1280, height=800, more_flags=""):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or shutil.which("chromium-browser")
    for flag in f"{FLAGS} {more_flags}".split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    resize(driver, width, height)
    return driver


def resize(driver, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def send_mouse(driver, kind, x, y, **details):
    """One event of the real mouse, at a point of the window."""
    driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, **details})


def move_to(driver, x, y):
    send_mouse(driver, "mouseMoved", x, y)


def drag(driver, start, end):
    send_mouse(driver, "mousePressed", *start, button="left", clickCount=1)
    send_mouse(driver, "mouseMoved", *end, button="left", buttons=1)
    send_mouse(driver, "mouseReleased", *end, button="left", clickCount=1)


def console_errors(driver):
    """Those since the last call."""
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]


def click_at(driver, x, y, button="left", count=1, modifiers=0):
    move_to(driver, x, y)
    for kind in "mousePressed", "mouseReleased":
        send_mouse(driver, kind, x, y, button=button, clickCount=count, modifiers=modifiers)

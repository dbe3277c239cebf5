"""Starts headless Firefox, and works its mouse as chromium.py does Chromium's."""

import inspect
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.mouse_button import MouseButton
from selenium.webdriver.firefox.service import Service

from support.run import ROOT

PREFERENCES = {
    "devtools.console.stdout.content": True,  # the pages' errors go to the driver's log
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


def start_firefox(folder):
    """`folder` takes the log, and all that Firefox would write to the home folder."""
    path = shutil.which("geckodriver") or shutil.which(ROOT / "build/tools/geckodriver/bin/geckodriver")
    if not path:
        pytest.skip("geckodriver is missing; ./dev test installs it with micromamba")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("-headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    log = folder / "geckodriver.log"
    log_option = "log_output" if "log_output" in inspect.signature(Service).parameters else "log_path"  # Debian 12's
    service = Service(str(path), env=os.environ | {"HOME": str(folder)}, **{log_option: str(log)})
    driver = webdriver.Firefox(service=service, options=options)
    driver.set_window_size(1280, 880)
    driver.log, driver.log_lines_read = log, 0
    return driver


def mouse_at(driver, x, y):
    actions = ActionBuilder(driver, duration=0)
    actions.pointer_action.move_to_location(round(x), round(y))
    return actions


def move_to(driver, x, y):
    mouse_at(driver, x, y).perform()


def drag(driver, start, end):
    actions = mouse_at(driver, *start)
    actions.pointer_action.pointer_down().move_to_location(*map(round, end)).pointer_up()
    actions.perform()


def click_at(driver, x, y, button="left"):
    actions = mouse_at(driver, x, y)
    actions.pointer_action.click(button=MouseButton.LEFT if button == "left" else MouseButton.RIGHT)
    actions.perform()
    actions.clear_actions()  # or the next click would be the second of two


def console_errors(driver):
    """Those of the pages under test since the last call; Firefox logs its own too."""
    lines = driver.log.read_text(errors="replace").splitlines()
    fresh, driver.log_lines_read = lines[driver.log_lines_read :], len(lines)
    return [line for line in fresh if "JavaScript error: http://" in line or "JavaScript error: file://" in line]

"""Headless Chromium on a daemon's dashboard."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import (ElementClickInterceptedException,
                                        StaleElementReferenceException)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from .process import wait_until

# It must reach nothing but the loopback address that it is given.
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--hide-scrollbars", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
DESKTOP, PHONE = 1280, 375


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.url = None
        self.reset()

    def close(self):
        self.driver.quit()

    def reset(self):
        self.driver.get("about:blank")
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.driver.get_log("browser")
        self.set_screen(DESKTOP)

    def set_screen(self, width, height=900, dark=False):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [
            {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})

    def sign_in(self, url, token):
        self.url = url
        self.driver.get(f"{url}/#token={token.secret}")
        self.wait_for(f"token:{token.name}", ".who")

    def open(self, route):
        """As if the link were pasted into a new tab. Waits until all of the page has loaded."""
        self.driver.get("about:blank")
        self.driver.get(f"{self.url}/#/{route}")
        self.wait_until_loaded()

    def wait_until_loaded(self):
        wait_until(lambda: self.run("return !!document.querySelector('h1')"
                                    " && !document.querySelector('.loading')"), "the page")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(found => found.innerText.replace(/\\s+/g, ' ').trim())", selector)

    def text(self, selector="body"):
        return " ".join(self.texts(selector))

    def wait_for(self, text, selector="body"):
        try:
            wait_until(lambda: text in self.text(selector))
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.text(selector)!r}") from None

    def find(self, selector, text=None):
        def look():
            try:
                return [found for found in self.driver.find_elements(By.CSS_SELECTOR, selector)
                        if text is None or text in found.text]
            except StaleElementReferenceException:
                return None
        return wait_until(look, f"{selector} with {text!r}")[0]

    def click(self, selector, text=None):
        def attempt():
            try:
                return self.find(selector, text).click() or True
            except (StaleElementReferenceException, ElementClickInterceptedException):
                return False
        wait_until(attempt, f"a click on {selector}")

    def complaints(self):
        """Scripts' errors and broken policies since the last call. A failed request is neither."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def photograph(self, path, width, dark=False, most=4000):
        self.set_screen(width, 300, dark)
        self.set_screen(width, min(most, self.run("return document.body.scrollHeight")), dark)
        self.driver.save_screenshot(str(path))

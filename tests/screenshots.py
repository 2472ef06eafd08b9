"""./dev screenshots [FOLDER]: each page of the dashboard, wide and narrow, light and dark."""

import contextlib
import sys
import tempfile
from functools import partial
from pathlib import Path

from support import ROOT
from support.browser import DESKTOP, PHONE, Browser
from support.cluster import Cluster
from support.command import Command
from support.daemon import Daemon
from support.shop import CONFIG, ROUTES, open_shop
from support.web import Token, start_listening


def photograph_all(browser, folder):
    folder.mkdir(exist_ok=True)
    for name, route in ROUTES.items():
        browser.open(route)
        browser.photograph(folder / f"{name}-wide.png", DESKTOP)
        browser.photograph(folder / f"{name}-wide-dark.png", DESKTOP, dark=True)
        browser.photograph(folder / f"{name}-narrow-dark.png", PHONE, dark=True)


def main():
    token = Token("oncall")
    with contextlib.ExitStack() as stack:
        def own(resource):
            return stack.enter_context(contextlib.closing(resource))
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="settle-screens-")))
        db = own(Cluster()).new_database()
        stack.callback(db.disconnect)
        daemon = own(start_listening(partial(Daemon, work / "daemon", db.conninfo),
                                     token.allowed() + CONFIG)).start()
        open_shop(daemon, db, own(Command(daemon.socket, work)), work)
        browser = own(Browser())
        browser.sign_in(daemon.url, token)
        if sys.argv[1:]:
            photograph_all(browser, Path(sys.argv[1]))
        else:
            browser.open("")
            browser.photograph(ROOT / "docs/dashboard.png", DESKTOP, most=830)


main()

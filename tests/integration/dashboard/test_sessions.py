"""Signing in, the cookie, other sites, and a proxy's sub-path."""

import contextlib
import http.client
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from selenium.webdriver.common.keys import Keys

from support import ROOT
from support.clock import Clock
from support.groups import group, insert
from support.web import Token, http_client, message, start_listening, with_own_rule

OWN = {"Sec-Fetch-Site": "same-origin"}


def buy_cookie(site, token, headers=None):
    client = http_client(site, token)
    assert client.fetch("POST", "/session", headers=headers)[0] == 204
    return client.response.headers["set-cookie"]


def status_with(site, cookie, headers=OWN, path="/rpc"):
    headers = headers | {"Cookie": "other=1; " + cookie.split(";")[0]}
    return http_client(site, None).fetch("POST", path, message("list"), headers)[0]


def test_the_cookie_hides_the_token_and_works_only_from_the_own_page(site, token):
    cookie = buy_cookie(site, token)
    assert "HttpOnly; SameSite=Strict" in cookie and "Secure" not in cookie
    assert token.secret not in cookie
    assert buy_cookie(site, token, OWN | {"Origin": "https://ops.example"}).endswith("; Secure")
    assert [status_with(site, cookie, headers) for headers in (
        OWN, {"Origin": site.url}, {}, {"Sec-Fetch-Site": "none"}, {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Origin": site.url}, {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"})] == [200, 200, 401, 401, 403, 403, 403, 403]
    assert status_with(site, cookie, path="/session") == 401
    value = cookie.split(";")[0]
    for damaged in (value[:-8], value[:-8] + "AAAAAAAA", "settle=oncall:", "settle=oncall"):
        assert status_with(site, damaged) == 401


def test_the_cookie_holds_on_any_daemon_until_it_expires_or_is_revoked(start_daemon, db, token):
    first, second = (start_listening(start_daemon, token.allowed()) for _ in range(2))
    cookie = buy_cookie(first, token)
    assert status_with(second, cookie) == 200
    second.reload(with_own_rule(Token("oncall").allowed()))
    assert status_with(second, cookie) == 401
    for hours, status in [(11, 200), (13, 401)]:
        later = start_listening(start_daemon, token.allowed(), conninfo=db.conninfo_with(port=1),
                                env=Clock(hours * 3600).env, wait="listening")
        headers = OWN | {"Cookie": cookie.split(";")[0]}
        assert http_client(later, None).fetch("POST", "/rpc", message("info"), headers)[0] == status


def test_the_policy_allows_nothing_inline_and_no_other_host(site):
    client = http_client(site, None)
    assert client.fetch("GET", "/")[0] == 200
    policy = client.response.headers["content-security-policy"]
    sources = {word for rule in policy.split(";") for word in rule.split()[1:]}
    assert policy.startswith("default-src 'none'") and sources == {"'none'", "'self'"}


class Forwarder(BaseHTTPRequestHandler):
    """Serves the daemon under /ops/settle/, and changes Host as many proxies do."""

    def forward(self):
        if not self.path.startswith("/ops/settle/"):
            self.server.strays.append(self.path)
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.to)) as daemon:
            daemon.request(self.command, self.path.removeprefix("/ops/settle"), body, headers)
            answer = daemon.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass


def test_signing_in_and_out_under_a_sub_path(site, browser, token):
    site.client().submit(group("g", insert("a")))
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy, contextlib.ExitStack() as stack:
        proxy.to, proxy.strays = site.port, []
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        stack.callback(proxy.shutdown)
        browser.url = f"http://127.0.0.1:{proxy.server_port}/ops/settle"
        browser.open("group?key=g")
        field = browser.find("[name=token]")
        field.send_keys("wrong", Keys.ENTER)
        browser.wait_for("the token is not one of this daemon's")
        field.clear()
        field.send_keys(f" {token.secret} ", Keys.ENTER)
        browser.wait_for("1 of 1 job is applied")
        assert [cookie["path"] for cookie in browser.driver.get_cookies()] == ["/ops/settle"]
        assert browser.run("return document.cookie + localStorage.length") == "0"
        browser.click("button", "Sign out")
        browser.find("[name=token]")
        assert (browser.driver.get_cookies(), proxy.strays) == ([], [])


def test_a_link_leaves_no_token_in_the_address_and_a_revocation_signs_out(site, page, token):
    assert token.secret not in page.driver.current_url
    site.reload(with_own_rule(""))
    page.find("[name=token]")


def test_cmake_leaves_the_dashboard_out_and_says_so(workdir):
    done = subprocess.run(["cmake", "-S", ROOT, "-B", workdir, "-G", "Ninja",
                           "-DSETTLE_NODE_MODULES=/nowhere"],
                          capture_output=True, text=True, check=True)
    assert "The dashboard is left out" in done.stderr
    subprocess.run(["ninja", "-C", workdir, "settle_dashboard"], check=True, capture_output=True)

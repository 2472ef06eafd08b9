"""`settle token`, and how the command reads a token."""

import hashlib
import re

import pytest

from support.web import Token, start_listening


@pytest.fixture
def alone(new_cli):
    return new_cli(None)


def test_the_section_holds_the_hash_of_a_new_secret(alone):
    first, second = (alone("token", "shop-1.a", "--json", expect=0).json for _ in range(2))
    digest = hashlib.sha256(first.token.encode()).hexdigest()
    assert first == {"token": first.token,
                     "config": f'token shop-1.a {{\n    hash = "sha256:{digest}"\n}}\n'}
    assert re.fullmatch(r"settle_[\w-]{43}", first.token) and first.token != second.token


def test_what_the_plain_output_says_to_do_gives_access(alone, start_daemon):
    text = alone("token", "shop", expect=0).stdout
    [secret] = re.findall(r"settle_\S+", text)
    section = re.search(r"^token shop \{$.*?^\}$", text, re.M | re.S)[0]
    naming = re.search(r'tokens = \{"shop"\}', text)[0]
    daemon = start_listening(start_daemon, f"{section}\nallow shop {{ {naming} }}")
    alone("list", "--url", daemon.url, env={"SETTLE_TOKEN": secret}, expect=0)


def test_it_refuses_a_bad_name_and_flags_for_a_daemon_but_minds_no_variable(alone):
    for args, cause in [(("a b",), "letters, digits"), (("",), "letters, digits"),
                        (("x" * 64,), "1 to 63"), ((), "usage"),
                        (("a", "--url", "http://localhost"), "takes no --url"),
                        (("a", "--database", "dbname=a"), "takes no --database")]:
        result = alone("token", *args, expect=2)
        assert cause in result.stderr and result.stdout == ""
    alone("token", "a", env={"SETTLE_URL": "nonsense", "SETTLE_SOCKET": "none"}, expect=0)


def test_a_secret_that_could_not_be_written_is_no_success(alone):
    with open("/dev/full", "w") as full:
        assert "cannot write" in alone("token", "a", stdout=full, expect=5).stderr


def test_a_token_file_works_as_editors_save_it_or_is_refused_with_the_cause(
        alone, start_daemon, workdir):
    token = Token()
    secret, file = token.secret, workdir / "app.token"
    info = ("info", "--url", start_listening(start_daemon, token.allowed()).url)
    for form in "{}", "{}\n", "{}\r\n", "{}\r", "\ufeff{}\r\n", "\n  {} \t\n\n":
        file.write_bytes(form.format(secret).encode())
        alone(*info, "--token-file", file, expect=0)
    alone(*info, env={"SETTLE_TOKEN": secret + "\r\n"}, expect=0)
    alone(*info, "--token-file", "/dev/stdin", input=secret, expect=0)
    for content, cause in [
            (b"", "empty"),
            (secret.encode("utf-16"), "UTF-16"),
            (secret.encode("utf-16-be"), "UTF-16"),
            (f'"{secret}"\n'.encode(), "quotes"),
            (f"{secret}\u200b".encode(), "invisible"),
            (f"Bearer {secret}".encode(), "only the secret"),
            (f"SETTLE_TOKEN={secret}".encode(), "only the secret"),
            (f"{secret}\r\nHost: other".encode(), "several lines"),
            (re.search(r"sha256:\w+", token.section)[0].encode(), "hash")]:
        file.write_bytes(content)
        said = alone(*info, env={"SETTLE_TOKEN_FILE": file}, expect=2).stderr
        assert f"SETTLE_TOKEN_FILE: {file}: " in said and cause in said and secret not in said
    assert "Is a directory" in alone(*info, "--token-file", workdir, expect=2).stderr


def test_a_secret_on_the_command_line_is_refused_and_not_repeated(alone):
    secret = Token().secret
    url = ("--url", "http://localhost")
    for args in [("info", *url, "--token", secret), ("info", *url, f"--token={secret}"),
                 ("--token", secret, "info", *url), ("info", *url, "--token-file", secret)]:
        said = alone(*args, expect=2).stderr
        assert "never given on the command line" in said and secret not in said

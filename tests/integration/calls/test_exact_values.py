"""Values reach PostgreSQL exactly as written, or are refused with the cause; nothing sticks."""

import pytest

from support import APPLIED, fails, group, insert, outcomes, refused


def submit_as_written(settle, values):
    """Submits a job for each of `values`, which are JSON text and are sent byte for byte."""
    rows = b",".join(b"[" + value + b"]" for value in values)
    settle.write(b'{"jsonrpc":"2.0","id":0,"method":"submit","params":{"group":{"key":"g",'
                 b'"concurrency":1,"jobs":[{"sql":"SELECT effect($1)","each":[%s]}]}}}\n' % rows)


def test_numbers_arrive_and_are_reported_as_written(settle, db):
    numbers = [b"9223372036854775808", b"1234567890" * 4, b"19.90", b"-0.0", b"1E+400"]
    submit_as_written(settle, numbers)
    answer = settle.read_line().replace(b" ", b"")
    assert db.effects() == [number.decode() for number in numbers]
    for number in numbers:
        assert b'"params":[' + number + b"]" in answer


def test_each_kind_of_parameter_arrives_as_its_text(settle):
    text = "it's \"quoted\"; \\ $1 -- é 😀\n\x1b"
    job = settle.submit(group("g", {
        "sql": "SELECT $1::text, $2::boolean, $3::int IS NULL, $4::jsonb -> 'a', $5::text",
        "params": [text, True, None, {"a": [1, "é"]}, ""]})).jobs[0]
    assert job.result.rows == [[text, "t", "t", '[1, "é"]', ""]]
    assert job.params == [text, True, None, {"a": [1, "é"]}, ""]


@pytest.mark.parametrize("text, causes", [
    (rb'"a\u0000b"', ["NUL"]),
    (rb'"\ud800"', ["surrogate", "Unicode"]),
    (b'"caf\xe9"', ["UTF-8", "UTF8", "Unicode"]),
])
def test_text_that_postgresql_cannot_hold_is_refused(settle, db, text, causes):
    submit_as_written(settle, [text])
    error = settle.read().error
    assert error.data.code == "invalid"
    assert any(cause in error.message for cause in causes), error.message
    report = settle.submit(group("g", insert("a")))
    assert (report.replayed, db.effects()) == (False, ["a"])


def test_a_long_error_is_never_cut_inside_a_character(settle):
    messages = ["x" * shift + "😀" * 40000 for shift in range(4)]
    report = settle.submit(group("g", *map(fails, messages), mode="any"))
    for job, message in zip(report.jobs, messages, strict=True):
        assert len(job.error.message) > 50
        assert message.startswith(job.error.message.rstrip(".…"))
    assert outcomes(settle.submit(group("next", insert("a")))) == [APPLIED]


def test_a_job_that_changes_the_client_encoding_cannot_garble_its_report(settle):
    report = settle.submit(group("g", {
        "sql": "SELECT set_config('client_encoding', 'LATIN1', false), chr(233)"}))
    assert report.settled
    assert settle.submit(group("next", insert("é"))).jobs[0].result.rows == [["é"]]


def test_an_absurd_duration_is_refused_by_name(settle):
    for duration in ["1e18s", "1000000000000000000d", "-1s", "5", 5, ""]:
        with refused("invalid", "deadline"):
            settle.submit(group("g", insert("a"), deadline=duration))
        with refused("invalid", "timeout"):
            settle.submit(group("g", insert("a", timeout=duration)))
        with refused("invalid", "backoff"):
            settle.submit(group("g", insert("a", retry={"backoff": duration})))

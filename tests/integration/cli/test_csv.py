"""`settle map --csv` stores text as the file has it, or stops and names the flag."""

import gzip
import io
import zipfile

import pytest

ECHO = "SELECT $1::int, $2::text"
READ_SIZE = 64 * 1024
HEAD_SIZE = 2 * 1024 * 1024


@pytest.fixture
def load(cli):
    """The rows that a file gives or, with `expect`, the message."""
    def run(content, *flags, expect=0, sql=ECHO):
        result = cli("map", "--new-key", "-c", sql, "--json", "--csv", "-", *flags, input=content,
                     expect=expect)
        return result.stderr if expect else [job.params for job in result.json.jobs]
    return run


def test_what_copy_writes_comes_back_as_it_was(load, db):
    texts = ["  indented", "code 7 ", " ", "\t", "", None, "a\r\nb", "a\rb", "a\nb", '"', "NULL"]
    for options, flags in [("", ()), (", NULL 'NULL'", ("--null", "NULL")),
                           (", DELIMITER E'\\t'", ("--quotes", "csv"))]:
        with db.connect() as connection, connection.cursor().copy(
                "COPY (SELECT n, s FROM unnest(%s::text[]) WITH ORDINALITY t (s, n)) "
                f"TO STDOUT (FORMAT csv, HEADER{options})", [texts]) as copy:
            content = b"".join(copy)
        assert [row[1] for row in load(content, "--keep-spaces", *flags)] == texts


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_end_in_quotes_stays_and_counts_as_a_line(load, end):
    content = f'id,s{end}1,"top{end}bottom"{end}'
    assert load(content) == [["1", f"top{end}bottom"]]
    assert "line 4 has 1 cell" in load(content + "2", expect=2)


def test_spaces_around_text_stop_the_command_and_those_around_a_number_do_not(load):
    assert load('id,s\n 1 , " a " \n') == [["1", " a "]]
    content = "id,s\n1,a\n2, b \n3, \n"
    message = load(content, expect=2)
    assert 'line 3: column "s"' in message and "--trim" in message and "--keep-spaces" in message
    assert load(content, "--trim") == [["1", "a"], ["2", "b"], ["3", None]]
    assert load(content, "--keep-spaces") == [["1", "a"], ["2", " b "], ["3", " "]]
    assert "not both" in load(content, "--trim", "--keep-spaces", expect=2)
    assert "job key" in load(content, "--keep-spaces", "--job-key", "{s}", expect=2)


def test_between_tabs_a_quote_inside_a_cell_is_text(load):
    texts = ['shelf, 30" wide', '"Come in" she said', '{"a": "b"}']
    assert [row[1] for row in load("id\ts\n" + "".join(f"1\t{t}\n" for t in texts))] == texts


def test_between_tabs_a_quote_that_could_mean_two_things_stops_the_command(load):
    merging = 'id\ts\n1\t"Come in\n2\tand wait"\n'
    assert load(merging, "--quotes", "text") == [["1", '"Come in'], ["2", 'and wait"']]
    assert load(merging, "--quotes", "csv") == [["1", "Come in\n2\tand wait"]]
    for content, cause in [
        (merging, "line 2: a quote would merge this row with those up to line 3"),
        ('id\ts\n1\t"Come in\n2\tsit\n', "line 2: a quote is opened and never closed"),
        ('id\ts\n1\t"Come in\n2\tsay "no"\n', "line 2: a quote is out of place"),
        ('id\ts\n1\t"Dune"\n2\t30"\n', "line 2 has a cell in quotes, but line 3"),
        ('id\ts\n"1\t2"\n', "line 2 has 1 cell"),
    ]:
        message = load(content, expect=2)
        assert cause in message and "--quotes text" in message


def test_null_names_the_text_that_is_null_unless_it_is_in_quotes(load):
    content = 'id,s\n\\N,\\N\n2,\n3,"\\N"\n'
    assert "--null '\\N'" in load(content, expect=2)
    assert load(content, "--null", "\\N") == [[None, None], ["2", ""], ["3", "\\N"]]
    assert load("id,s\n1,\\N\n", "--null", "") == [["1", "\\N"]]


def test_without_a_header_every_line_is_a_row(load):
    assert "--no-header" in load("1,a\n2,b\n", expect=2)
    assert load("1,\n1,\n2,b\n", "--no-header") == [["1", None], ["1", None], ["2", "b"]]
    assert load("Title\na|x|1\n", "--no-header", "--skip", "1", "--columns", "3,1") == [["1", "a"]]
    assert "--delimiter" in load("1;a, b, c\n", "--no-header", expect=2)
    assert "the first row on line 1 has 2" in load("1,a\n2\n", "--no-header", expect=2)


def test_a_total_under_the_rows_is_not_taken_for_one_of_them(load):
    sql = "SELECT $1::text, $2::numeric"
    content = "who,sum\na,1\nb,2\nTotal:,3\n\n"
    assert "line 4 looks like the total" in load(content, sql=sql, expect=2)
    assert len(load('who,sum\nTotal,1\n"Total",3\n', sql=sql)) == 2
    for last in "Total amount,3", "TOTAL (EUR),3", "Subtotal October,3", '"Total",3':
        content = f'who,sum\n"a",1\n{last}\n'
        assert "--no-total" in load(content, sql=sql, expect=2)
        assert len(load(content, "--no-total", sql=sql)) == 2
    assert "--no-total" in load("a,b,c\n1,x,3\n,Total,3\n", "--columns", "a,b", expect=2)
    for last in "Totally,3", "sum@example.com,3":
        assert len(load(f"who,sum\na,1\n{last}\n", sql=sql)) == 2


def test_the_statement_of_a_map_keeps_its_line_ends_too(cli, workdir):
    for end, replayed in ("\r\n", False), ("\n", True):
        (workdir / "a.sql").write_bytes(f"{end}SELECT $1 || '{end}'{end}".encode())
        report = cli("map", "-k", "g", "-f", "a.sql", "--csv", "-", "--json", input="s\na\n").json
        assert (report.jobs[0].result.rows, report.replayed) == ([["a\r\n"]], replayed)


def test_lines_or_sql_that_cannot_fit_a_group_are_refused(cli):
    assert "1,000,000 jobs" in cli("run", "-k", "g", "--lines", "-", input="END\n" * 1_000_001,
                                   expect=2).stderr
    assert "the 64 MiB" in cli("run", "-k", "g", "-f", "-", input='"' * 34_000_000, expect=2).stderr


def test_rejects_read_back_as_they_were_under_the_same_flags(cli, db):
    flags = ("-c", "SELECT effect($1)", "--columns", "2", "--no-header", "--skip", "1", "--null",
             "-", "--quotes", "text", "--keep-spaces")
    texts = ['"Come in', 'and wait"', None, "", " a,b "]
    content = "Title\n" + "".join(f"spare\t{'-' if t is None else t}\n" for t in texts)
    db.sql("ALTER TABLE effects ADD CONSTRAINT closed CHECK (false)")
    cli("map", "-k", "g", *flags, "--csv", "-", "--rejects", "bad", input=content, expect=1)
    db.sql("ALTER TABLE effects DROP CONSTRAINT closed")
    cli("map", "-k", "h", *flags, "--csv", "bad", expect=0)
    assert db.effects() == texts


def test_a_row_may_be_cut_anywhere_by_a_read(load):
    tail = '1,"é""\r\n😀",x\r\n2,b,\r\n'.encode()
    for cut in range(len(tail)):
        head = b"id,s,spare\r\n0,a,"
        filler = b"x" * (HEAD_SIZE + READ_SIZE - cut - len(head) - 2) + b"\r\n"
        content = head + filler + tail
        assert load(content, "--columns", "id,s") == [["0", "a"], ["1", 'é"\r\n😀'], ["2", "b"]]
    assert "line 6 has 1 cell" in load(content + b"3", "--columns", "id,s", expect=2)


@pytest.mark.parametrize("flags, first, line, cause", [
    (("map", "-c", ECHO, "--csv"), b"id,s\n", b"1,a\n", "line 1000002 is one row more"),
    (("map", "-c", ECHO, "--csv"), b"id,s\n", b"1," + b"a" * 999 + b"\n", "more than the 64 MiB"),
    (("map", "-c", ECHO, "--csv"), b'id,s\n1,"', b"a" * 999 + b"\n", "a quote that is never"),
    (("map", "-c", ECHO, "--csv"), b"id,s\n", b",", "more than 100000 cells"),
    (("run",), b'{"jobs": [', b'{"sql": "SELECT 1"},', "larger than the 64 MiB"),
    (("run", "--lines"), b"", b"SELECT 1\n", "larger than the 64 MiB"),
], ids=["rows", "bytes", "open quote", "cells", "json", "lines"])
def test_a_file_over_the_limits_is_refused_before_its_end(cli, flags, first, line, cause):
    running = cli.start(flags[0], "-k", "g", *flags[1:], "-", bufsize=0)
    running.stdin.write(first)
    block = line * (1024 * 1024 // len(line))
    with pytest.raises(BrokenPipeError):
        for _ in range(70):
            running.stdin.write(block)
    assert cause in cli.finish(running, expect=2).stderr


def test_json_with_too_many_rows_is_refused_without_a_daemon(new_cli, workdir):
    content = '{"jobs": [{"sql": "SELECT 1", "each": [' + "[]," * 1_000_000 + "[]]}]}"
    result = new_cli(workdir / "none.sock")("run", "-k", "g", "-", input=content, expect=2)
    assert "1,000,000 jobs" in result.stderr


def test_json_that_only_its_indentation_makes_too_large_is_read(cli):
    content = '{"jobs": [{"sql": "SELECT 1"}' + ("\n" + " " * 999) * 70_000 + "]}"
    assert cli("run", "-k", "g", "-", "--json", input=content, expect=0).json.counts.total == 1


def test_a_workbook_or_an_archive_is_named_as_one(load):
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    for flags in (), ("--encoding", "utf-16"):
        message = load(workbook.getvalue(), *flags, expect=2)
        assert ".xlsx" in message and "CSV UTF-8" in message
    assert "zcat" in load(gzip.compress(b"id,s\n1,a\n"), expect=2)

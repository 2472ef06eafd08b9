"""Seeded scripts, full of what could mislead a splitter, give the same data as under psql."""

import random

import pytest

from support.psql import psql

TRAPS = [";", "'", '"', "\\", "\n", "\r\n", "--", "/*", "*/", "$$", "$a$", "$", "(", ")", " ", "é",
         ":v", ":'v'", "::", "COMMIT;", "BEGIN ATOMIC", "END;", "\\q", "\\.", "E'", "\t", "x",
         "\n-- +goose Down\n", "COPY t FROM stdin;\n"]
VARIABLES = ("-v", "v=1 /* ; */", "-v", "w=';\\\n:v", "-v", "name=a;\"b")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.escapes = False
        self.serial = 0

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def text(self):
        return "".join(self.random.choices(TRAPS, k=self.random.randrange(6)))

    def comment(self):
        inner = self.text().replace("/", "|").replace("*", "x")
        return self.one_of(lambda: f"/* {inner} */", lambda: f"/* /* {inner} */ ; */",
                           lambda: "-- ." + inner.replace("\n", " ").replace("\r", " ") + "\n")

    def gap(self):
        return self.one_of(lambda: " ", lambda: "\n", lambda: "\r\n\t", lambda: "\f", self.comment)

    def quoted(self, escapes):
        text = self.text().replace("\\", "\\\\") if escapes else self.text()
        return "'" + text.replace("'", self.random.choice(["''", "\\'"][:1 + escapes])) + "'"

    def dollars(self):
        text = self.text()
        tags = [tag for tag in ("$$", "$a$", "$A$", "$é_1$") if (text + tag).find(tag) == len(text)]
        tag = self.random.choice(tags)
        return tag + text + tag

    def name(self):
        return '"n' + self.text()[:30].replace('"', '""') + '"'

    def value(self):
        return self.one_of(
            lambda: self.quoted(self.escapes), lambda: "N" + self.quoted(self.escapes),
            lambda: self.random.choice("eE") + self.quoted(True), self.dollars,
            lambda: f"{self.quoted(self.escapes)}\n{self.quoted(self.escapes)}",
            lambda: f"name{self.quoted(self.escapes)}", lambda: "X'3b'::text", lambda: ":'w'",
            lambda: "(:v +/* ; */ 1)::text", lambda: "((ARRAY[1, 2])[1:2])::text",
            lambda: "'a'" if self.escapes else "U&'\\003b'",
            lambda: f"(SELECT{self.gap()}{self.value()} AS {self.name()})",
            lambda: f"(SELECT {self.value()} AS a$b$)",
            lambda: f'(SELECT {self.value()} :"name")',
            lambda: f"CASE WHEN true THEN {self.value()} END")

    def insert(self):
        return self.gap().join(["INSERT INTO t (note) SELECT", self.value()])

    def new_name(self):
        self.serial += 1
        return f"o{self.serial}"

    def routine(self):
        name = self.new_name()
        body = "".join(f"{self.gap()}{self.insert()};" for _ in range(self.random.randrange(3)))
        return (f"create {self.random.choice(['', 'OR REPLACE'])} PROCEDURE {name}() Begin"
                f"{self.gap()}ATOMIC {body}{self.gap()}END; CALL {name}()")

    def rule(self):
        name = self.new_name()
        return (f"CREATE TABLE {name} (); CREATE RULE r AS ON INSERT TO {name} DO ({self.insert()};"
                f"{self.insert()}); INSERT INTO {name} DEFAULT VALUES")

    def copy(self):
        """psql 18.6 takes an empty statement after a COPY for another, and drops what follows."""
        escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
        rows = [self.text().translate(escapes) + "\n" for _ in range(self.random.randrange(3))]
        return f"COPY t (note){self.gap()}FROM stdin;\n{''.join(rows)}\\.\n{self.insert()}"

    def savepoint(self):
        name = self.name()
        ending = self.random.choice(["RELEASE", "ROLLBACK TO SAVEPOINT"])
        return f"SAVEPOINT {name}; {self.insert()}; {ending} {name}"

    def switch_escapes(self):
        """psql looks at the setting once a line."""
        self.escapes = not self.escapes
        return f"SET standard_conforming_strings TO {'off' if self.escapes else 'on'};\n"

    def script(self):
        self.escapes = False
        makers = [self.insert] * 5 + [self.routine, self.rule, self.copy, self.savepoint,
                                      self.switch_escapes, lambda: "", self.comment,
                                      lambda: "\n\\set ON_ERROR_STOP on\n"]
        body = "".join(f"{self.gap()}{self.one_of(*makers)}{self.gap()};" for _ in range(40))
        return self.one_of(lambda: body + self.insert(), lambda: f"BEGIN;{body}COMMIT;")


@pytest.mark.parametrize("seed", range(3))
def test_a_script_gives_the_data_that_psql_gives(cli, db, other, workdir, seed):
    for database in db, other:
        database.sql("CREATE TABLE t (id serial, note text)")
    writer = Writer(seed)
    paths = [workdir / f"{n}.sql" for n in range(15)]
    for path in paths:
        path.write_bytes(writer.script().encode())
        psql(other, path, *VARIABLES)
    cli("run", "-k", "g", *paths, *VARIABLES, expect=0)
    expected = other.sql("SELECT * FROM t ORDER BY id")
    assert len(expected) > 200 and db.sql("SELECT * FROM t ORDER BY id") == expected

"""Folders of migrations, and what `settle migrate` has made of them."""

import shutil


class Folder:
    """A folder of migrations. `cli(*folder.command)` migrates it."""

    def __init__(self, path):
        self.path = path
        self.command = ("migrate", path.name)
        path.mkdir()

    def add(self, files):
        """Each name is given its text or bytes."""
        for name, text in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self

    def replace(self, files):
        shutil.rmtree(self.path)
        self.path.mkdir()
        return self.add(files)


def mark(name, lock="NULL"):
    """A statement whose effect is "SCHEMA name"."""
    return f"SELECT public.effect(current_schema() || ' {name}', {lock});\n"


def marks(db, schema="public"):
    return [name.split(" ", 1)[1] for name in db.effects() if name.startswith(schema + " ")]


def seem_empty(db):
    """Gives what `public` has to an extension, so that no baseline is needed. Dumps omit it."""
    for what in db.column("""SELECT type || ' ' || identity
            FROM pg_depend d, pg_identify_object(classid, objid, 0)
            WHERE refobjid = 'public'::regnamespace AND NOT EXISTS (
                SELECT FROM pg_depend WHERE objid = d.objid AND deptype = 'e')"""):
        db.sql(f"ALTER EXTENSION plpgsql ADD {what}", admin=True)
    return db


def make_schemas(db, count):
    names = [f"t{number:02}" for number in range(count)]
    db.sql("".join(f"CREATE SCHEMA {name};" for name in names))
    return names


def states(result):
    return [tenant.state for tenant in result.json.tenants]

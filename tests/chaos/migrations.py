"""A folder that grows throughout the run, and two deployers that apply it at the same time."""

import collections
import contextlib
import time

from support.command import Command
from support.migrations import Folder

from .clients import STUCK_S, Stuck
from .world import TARGETS

SCHEMAS = ("tenant_a", "tenant_b")
STEP = "INSERT INTO steps (file) SELECT '{name}' FROM pg_sleep(0.01);\n"
STEPS = 2  # in each file


class Deployers:
    def __init__(self, caller):
        self.caller = caller
        self.folder = Folder(caller.world.folder / "migrations")
        self.names = []
        self.claims = collections.Counter()
        self.violations = []
        for database in caller.world.databases.values():
            database.sql("".join(f"CREATE SCHEMA {name}; CREATE TABLE {name}.steps"
                                 " (place serial, file text);" for name in SCHEMAS))

    def feed(self, ending):
        while not ending.is_set() and not self.violations:
            for mark in "", "-- no-transaction\n":
                self.names.append(name := f"{len(self.names) + 1}_step.sql")
                self.folder.add({name: mark + STEP.format(name=name) * STEPS})
            deadline = time.monotonic() + 4 * STUCK_S
            while not self._deploy() and not self.violations:
                if time.monotonic() > deadline:
                    raise Stuck(f"the migrations do not get to {name}")

    def _deploy(self):
        """Whether one of the two says that every tenant is up to date."""
        world = self.caller.world
        targets = [word for name in TARGETS for word in ("--target", name)]
        with contextlib.closing(Command(world.daemons[0].socket, world.folder)) as settle:
            running = [settle.start(*self.folder.command, *targets, "--schemas", "tenant_*",
                                    "--json", "--backoff", "50ms", "--max-backoff", "200ms",
                                    "--baseline", "none",
                                    "--reconnect-for", f"{STUCK_S}s", "--socket", daemon.socket,
                                    env=world.clocks["cli"].env)
                       for daemon in self.caller.chance.choices(world.daemons, k=2)]
            self._see_through(running)
            results = [settle.finish(process) for process in running]
        for result in results:
            if result.returncode not in (0, 1, 3, 5):
                self.violations.append(("false", f"migrate: {result.stdout}{result.stderr}"))
            for tenant in result.json.get("tenants", []) if result.stdout else []:
                self._check(tenant, result.returncode)
        return any(result.returncode == 0 for result in results)

    def _see_through(self, running):
        deadline = time.monotonic() + 4 * STUCK_S
        while any(process.poll() is None for process in running):
            time.sleep(0.05)
            if time.monotonic() > deadline:
                groups = self.caller.call("list", key_prefix="migrate:", settled=False).groups
                raise Stuck("migrate does not end: " + str(
                    [self.caller.call("status", key=group.key) for group in groups]))

    def _check(self, tenant, exit_status):
        if tenant.schema is None:
            return
        label = f"{tenant.target}/{tenant.schema}"
        steps = self.caller.column(tenant.target,
                                   f"SELECT file FROM {tenant.schema}.steps ORDER BY place")
        expected = [name for name in self.names for _ in range(STEPS)]
        said = [name for name in self.names if name not in tenant.pending]
        self.claims.update((label, name) for name in tenant.applied)
        if steps != expected[:len(steps)]:
            self.violations.append(("doubled", f"the migrations of {label} wrote {steps}"))
        if (len(steps) < len(said) * STEPS or (exit_status == 0 and tenant.pending)
                or (exit_status == 1 and tenant.applied)
                or any(self.claims[label, name] > 1 for name in tenant.applied)):
            self.violations.append(("false", f"migrate says {tenant}, of {len(steps)} steps"))

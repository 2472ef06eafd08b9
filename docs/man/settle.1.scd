settle(1) "Settle"

# NAME

settle - run groups of SQL jobs on PostgreSQL, each effect at most once

# SYNOPSIS

*settle* _command_ [_option_...] [_argument_...]

# DESCRIPTION

*settle* is the command line of the daemon *settled*(8). A group has a key: the same
key with the same work never runs it twice. *settle* _command_ *--help* gives each
option's values and default, with examples.

Every command takes *--json* (print the daemon's answer alone), *--help* and *--version*.
All but *token* take *--socket* _path_ and *--reconnect-for* _duration_.

With *--url* _url_ the command reaches the daemon over HTTP, with the token in
*--token-file* _file_ or in the environment. The server's certificate is always verified,
against *--ca-file* _file_ if that is given. Beyond loopback, a URL without TLS needs
*--plain-http*.

With *--database* _conninfo_ no daemon need be running: the command starts a private
one, which runs only the groups that the command names, and ends with it. An empty
_conninfo_ means libpq's environment.

# COMMANDS THAT START WORK

*run* -k _key_ (_group.json_ | - | _file.sql_... | -c _sql_...)
	Run a group and wait until it has settled. Statements come from *--command* (-c),
	*--file* (-f), *--call* or *--lines*, in files of any *--encoding*. These apply to
	the statement before them: *--param* (-p), *--name*, *--after*, *--job-key*,
	*--undo*, *--undo-call* and *--undo-param*.

	A file is one job, read as *psql -1 -v ON_ERROR_STOP=1 -f* reads it; with
	*--no-transaction*, a job for each statement. *--variable* (-v) fills psql's
	variables. Of a migration with an up and a down half, only the up half runs.

*map* -k _key_ -c _sql_ (*--csv* _file_ | *--query* _sql_ | *--range* _from_.._to_ *--step* _n_)
	Run one statement for each row or step. A range of dates is half-open, in the zone
	*--tz*. *--batch* lets so many jobs, or with *auto* a quarter second's, share a transaction,
	*--job-key* gives each effect a key across groups, and *--rejects* writes the rows
	that were not done. The file is read by *--columns*, *--no-header*, *--no-total*,
	*--skip*, *--delimiter*, *--quotes*, *--trim*, *--keep-spaces* and *--null*.

*backfill* -k _key_ *--table* _name_ -c _sql_ [*--by* _index_] [*--chunk* _n_]
	Walk the table's key, and run the statement once for each chunk of rows, which
	{chunk} stands for in it.

*repeat* -k _key_ -c _sql_ [*--max-passes* _n_]
	Run the statement again and again, until it changes no row.

*migrate* _dir_ [*--target* _glob_] [*--schemas* _glob_] [*--status* | *--dry-run*]
	Apply the files that each database or schema lacks, in order and each once. It takes
	no key. *--canary* and *--max-failures* bound a bad release. *--baseline* adopts a
	database, with *--replace-history* even against its former history, and *--history* names a second folder's versions. *--ignore* and
	*--no-placeholders* say how the folder is read. It exits 4 if the folder and a history
	disagree, unless *--out-of-order*, *--allow-missing* or *--accept-changes* allows that.
	*--resolve* says what a statement that was cut off has done.

*check* ...
	As *run --dry-run*: show each statement's plan and run nothing. *--no-prepare*
	touches no database.

Several statements on several targets run in order on each; a failure stops only
its own target, and *--concurrency* counts targets.

In all these, Ctrl-C aborts the group and reports what was applied all the
same, but only detaches from a group that was running already. SIGHUP detaches.
A stopped *map* keeps its finished jobs. Their further options:

Naming the group
	*--key* (-k), *--new-key*, *--correlation-id*, *--retain*

Dates and numbers in parameters
	*--date-order*, *--decimal-comma*, *--decimal-point*, *--allow-exponent*,
	*--as-written*

Its outcome
	*--mode*, *--on-verdict*, *--deadline*, *--max-failures*, *--signal*, *--atomic*,
	*--undo-on*, *--in-order*, *--any-order*

Its pace
	*--concurrency* (-j), *--rate*, *--hold-while*, *--max-replica-lag*,
	*--max-wal-rate*, *--queue*, *--tenant*, *--sequence*, *--on-failure*, *--priority*, *--run-at*

What comes before and after it
	*--after-group*, *--then*, *--catch*, *--finally*, *--follow-up-target*, *--webhook*

Each job
	*--target* (-t), *--timeout*, *--isolation*, *--read-only*, *--set*, *--expect-rows*,
	*--no-transaction*, *--attempts*, *--backoff*, *--max-backoff*, *--retry-on*

The command itself
	*--resume* (run what an earlier run left, under this command's guards and
	limits), *--dry-run* (-n), *--detach* (-d),
	*--wait-timeout*, *--quiet* (-q), *--all* (-a)

Its results
	*--format* csv|jsonl prints only the rows that the fulfilled jobs returned, with
	their target if there are several, and the report on standard error. *wait*,
	*retry*, *status* and *abort* take it too.

# SCHEDULES

*schedule* *add* _name_ (*--cron* _expr_ [*--tz* _zone_] | *--every* _duration_) ...
	Store the work of *run*, of *backfill* (with *--table*) or of *repeat* (with
	*--repeat*), to be run once for each slot. The parameters '$slot' and
	'$previous_slot' stand for its time and the one before. *--catch-up*,
	*--catch-up-window*, *--overlap* and *--jitter* say what becomes of late slots;
	*--pause-after* and *--expect-every* what of failures. Another definition needs
	*--replace*.

*schedule* *next* (*--cron* _expr_ | *--every* _duration_) [*--from* _time_] [*--count* _n_]
	Show the times, and store nothing.

*schedule* *list*, *schedule* *show* _name_
	How each stands; one's work, and what became of its slots.

*schedule* *pause* _name_ [*--note* _text_] [*--discard*], *schedule* *resume* _name_
	Skip its slots for the time being, or go on.

*schedule* *run* _name_, *schedule* *backfill* _name_ *--from* _time_ [*--to* _time_]
	Run it now, or for the past slots that have had no run.

*schedule* *remove* _name_
	Delete it and its record.

# COMMANDS THAT STEER

*wait* _key_ [*--until* verdict|settled] [*--timeout* _duration_]
	Wait, and exit by the outcome. Ctrl-C never aborts.

*abort* (_key_ | *--signal* _name_) [*--reason* _text_]
	Cancel running jobs on the server. What has committed stays applied.

*amend* _key_ [*--job* _index_] [*--refresh-statements*] ...
	Change the statement, the undo, the guards or the *--run-at* of a group that waits,
	is paused or has failed. Applied jobs never run again.

*retry* _key_ [*--round* _n_]
	Run again the jobs that failed, were cancelled or were undone.

*undo* _key_ [*--round* _n_]
	Run the undo of each applied job, latest first.

*pause*, *resume* (_key_ | *--queue* _name_)
	Start no more jobs, or go on. *resume* may change *--concurrency* and *--rate*.

*resume* *--sequence* _name_ [_key_]
	Pass over the group that holds a sequence, so that the later ones go on.

*resolve* _key_ _job_... *--effect* applied|none
	Record what you found of a job whose effect is unknown.

*forget* _key_
	Erase a settled group's SQL, parameters and results, and keep its key.

*move* _target_... [*--force*]
	Let each target's name stand for the database and role that it is now
	configured with. A failover needs no move.

# COMMANDS THAT LOOK

*status* _key_
	Show a group's jobs, chosen by *--state*, *--effect*, *--offset* and *--limit*.

*show* _key_
	Print the work as it was submitted and amended, and by whom.

*list*
	Find groups by *--failed*, *--verdict*, *--settled*, *--unsettled*, *--paused*,
	*--unknown*, *--holding*, *--queue*, *--tenant*, *--sequence*,
	*--prefix*, *--correlation-id*, *--user*, *--since* and *--until*.
	A time is today, yesterday, a local date with or without a time of day, RFC 3339,
	or a duration before now. *--cursor* goes on where a list ended.

*reconcile* [_correlation-id_... | - | *--audit*]
	Read from the journals what a request applied, or audit them all.

*trace* _key_ [*--svg*]
	Draw a group's timeline.

*watch* [_key_] [*--event* _name_]
	Print events as they happen.

*top* [*--interval* _duration_] [*--once*]
	A live view of queues and running jobs.

*info*
	Show the daemon's version, health and targets.

# TOKENS

*token* _name_
	Print a new secret, once, and a section for *settled.conf*(5) that holds only its
	hash. It needs no daemon. An allow rule must then name the token.

# EXIT STATUS

Of *run*, *map*, *backfill*, *repeat*, *wait* and *retry*:

0
	Fulfilled (in mode all_settled: every job too).

1
	Not fulfilled, and no effect remains.

2
	Bad usage or input; nothing was submitted.

3
	Not fulfilled, and some effect is applied or unknown.

4
	The key belongs to different work, or a replay's glob now matches further
	targets.

5
	The outcome is not known. The command that finds out is printed.

6
	Fulfilled, but rows are missing from what *--format* printed. Also of *status*
	and *abort*.

# ENVIRONMENT

*SETTLE_SOCKET*
	The daemon's socket, if not _/run/settle/settle.sock_.

*SETTLE_URL*, *SETTLE_TOKEN_FILE*, *SETTLE_CA_FILE*, *SETTLE_PLAIN_HTTP*
	Stand for the flags of the same names; the last is true or false. A flag beats
	them. A URL together with *SETTLE_SOCKET* is refused.

*SETTLE_TOKEN*
	The secret itself, in place of a file.

*TZ*
	The zone in which times are shown and read. *--json* is always in UTC.

*NO_COLOR*
	Turns colour off.

# EXAMPLE

```
settle backfill -k totals --table orders \\
    -c 'UPDATE orders SET total = net + tax WHERE {chunk}'
```

# SEE ALSO

*settled*(8), and _/usr/share/doc/settle/docs/cli.md_.

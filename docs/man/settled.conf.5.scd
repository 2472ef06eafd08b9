settled.conf(5) "Settle"

# NAME

settled.conf - configuration of the Settle daemon

# DESCRIPTION

A line is _name_ = _value_, and # starts a comment. Durations are quoted and have
a unit: "250ms", "30s", "5m", "2h", "7d". An unknown or wrong setting stops the
start, with its file and line. *settled --defaults* prints the defaults.

# SETTINGS

A reload applies all but the first six.

*database*
	The home database, as a libpq connection string.

*socket*, *socket_group*
	The socket's path and group. Under systemd, settled.socket sets both.

*metrics*
	Serve /metrics and /healthz on a loopback "PORT", or on "HOST:PORT".

*listen*, *tls_by_proxy*
	Serve the protocol over HTTP, to callers with a token. An address beyond
	loopback needs a certificate, unless a proxy provides TLS.

*tls_certificate*, *tls_key*
	PEM files for *listen*. A reload reads them again.

*otlp*, *otlp_header*
	The URL of a collector of spans, and a header to send to it.

*connections*, *max_connections*
	The connections that run jobs: on each target, and on all together.

*shared_flush*
	Whether a job's commit may leave the flush of PostgreSQL's log to a later
	one. Nothing is reported before it is durable, but other sessions may see
	it sooner, and a crash of the server can then take it back. Off by default.

*cancel_grace*
	How long a cancelled job may go on before its backend is terminated.

*lease*
	How long a daemon may be silent before a peer takes over its groups.

*drain_timeout*
	How long running jobs may take to finish when the daemon is stopped.

*connect_timeout*, *silence_timeout*, *idle_timeout*
	For database connections: to connect, until a silent one is checked on, and
	until an idle one is closed.

*max_clients*, *max_waiters*, *max_input_mb*, *max_output_mb*
	The connections, calls in progress and buffers that all clients together may
	hold. Beyond that they are told _overloaded_.

*max_groups*, *max_groups_mb*
	Groups in memory. Further ones wait in the database, as do big ones once those
	in memory take this many MiB.

*statements*
	A folder of NAME.sql files, which jobs run with "call": "NAME".

*subscribers_ready*
	Whether the schema _settle_ may be created or upgraded although a publication
	would send its tables to subscribers. A target has a setting of its own.

*request_wait*
	How long a request from SQL waits for a daemon that has its targets and
	statements.

*log_level*
	error, warning, info or debug.

*key_retain*, *job_key_retain*, *request_retain*, *prune_interval*
	How long groups' keys, job keys and requests from SQL are kept, and how often
	what has expired is deleted.

# SECTIONS

*target* _name_ { ... }
	A further *database* for jobs, with its own number of *connections*. The
	target _default_ is the home.

*queue* _name_ { ... }
	The queue's *concurrency* and *rate* (starts a second) across all daemons, and
	a *reserve* of connections that other queues leave to it. *tenant_concurrency*
	and *tenant_rate* limit each of its tenants. The name may be a glob.

*webhook* _name_ { ... }
	The *url* to which *events* are posted, signed with the *secret*. An attempt has
	a *timeout*, and *max_backlog* events are kept.

*token* _name_ { ... }
	The *hash* of an HTTP caller's secret, as *settle token* prints it.

*allow* _name_ { ... }
	Grants the Unix *users* and *groups*, the database *roles* and the *tokens*
	that it lists: the *targets*, named *statements*, *settings*, *sequences* and
	*webhooks* that match its globs, raw *sql*, *metrics*, and *admin*, which
	reaches other users' groups. They share their groups if it has an *owner*.
	*queues*, *tenants*, *max_priority* and *key_prefix* confine what it grants, and
	a *read_only* rule changes nothing. With no rule, whoever can open the socket
	may do everything. With one, what no rule grants is forbidden.

# EXAMPLE

```
database = "dbname=shop"
target reports { database = "dbname=reports"  connections = 4 }
queue web { concurrency = 8  reserve = 2 }
allow operators { users = {"root"}  targets = {"*"}  sql = true  admin = true }
```

# SEE ALSO

*settled*(8), *settle*(1), and _/usr/share/doc/settle/docs/configuration.md_.

settled(8) "Settle"

# NAME

settled - daemon that runs groups of SQL jobs on PostgreSQL

# SYNOPSIS

*settled* [_option_...]

# DESCRIPTION

*settled* takes groups of jobs on a Unix socket, as JSON-RPC 2.0, and applies
each job's effect at most once. All its state is in the schema _settle_ of its
home database, which it creates or migrates at start. It waits for a database
that is down. Several daemons may share one home.

It logs to standard error, or with native fields to the journal:

	journalctl CORRELATION_ID=req-7f3a

# OPTIONS

Options override the configuration file.

*--config* _file_
	Read settings from _file_; see *settled.conf*(5). Without it no file is read.

*--database* _conninfo_
	The home database, as a libpq connection string. Keep passwords out of it.

*--socket* _path_
	Listen here, unless systemd passes a socket.

*--connections* _n_
	The connections that run jobs on each target.

*--private* _mode_
	How *settle*(1) starts a daemon for the length of one command. Not for use by hand.

*--check*
	Check the configuration and exit, without connecting to anything.

*--defaults*
	Print every setting with its default and exit.

*--help*, *--version*
	Print the usage or the version and exit.

# SIGNALS

*SIGHUP*
	Read the configuration again. A bad file leaves the old one in force.

*SIGTERM*, *SIGINT*
	Let running jobs finish for *drain_timeout*, roll the rest back for the next
	start or a peer, and exit. A second signal stops sooner.

# ENVIRONMENT

libpq's variables, such as *PGHOST*, supply what a connection string leaves out.

# FILES

_/etc/settle/settled.conf_
	The configuration that settled.service passes.

_/etc/credstore/pgpass_
	Passwords, in libpq's password file format, which settled.service loads as the
	credential _pgpass_.

_/run/settle/settle.sock_
	The socket, which members of the group _settle_ may open.

# EXIT STATUS

0 after a signal to stop, 2 for bad usage, and 1 for any other failure, such as a
bad configuration, a connection pooler or a schema newer than the program.

# SEE ALSO

*settle*(1), *settled.conf*(5), and the manual in _/usr/share/doc/settle/docs_.

"""The client of Settle, which runs SQL jobs on PostgreSQL and reports what was applied.

    with Settle() as settle:
        report = settle.run({"key": "order-1", "jobs": [{"sql": "SELECT ship($1)", "params": [1]}]})
"""

from ._async import AsyncSettle, AsyncWatch
from ._blocking import Settle, Watch
from ._errors import GroupAborted, GroupFailed, OutcomeUnknown, SettleError
from ._groups import Group, report_of
from ._json import array, to_json
from ._references import Reference, group_value, param, result, schedule_value
from ._report import Counts, Job, JobError, Jobs, Reason, Report, Result, Winner

__all__ = [
    "AsyncSettle", "AsyncWatch", "Counts", "Group", "GroupAborted", "GroupFailed", "Job",
    "JobError", "Jobs", "OutcomeUnknown", "Reason", "Reference", "Report", "Result", "Settle",
    "SettleError", "Watch", "Winner", "array", "group_value", "param", "report_of", "result",
    "schedule_value", "to_json",
]

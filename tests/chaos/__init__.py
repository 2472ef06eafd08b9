"""Real daemons and servers under random faults, with every report compared with the data.

    workload  makes groups, and says what each job writes
    clients   submit, abort, retry and undo them, and collect what was reported
    faults    kills, freezes, crashes and cuts meanwhile
    checker   compares reports with the effect tables, and reads nothing of Settle's own
    growth_*  the same for groups that find their jobs as they run
"""

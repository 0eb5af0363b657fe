"""Places the blocks of a P4 program in the fewest pipeline stages, proves that fewer cannot work, and says why.

>>> import stagefit
>>> blocks = [{"name": "port", "writes": ["vrf"], "next": ["route"]}, {"name": "route", "reads": ["vrf"]}]
>>> result = stagefit.solve({"blocks": blocks}, chip="rmt", time_limit=10)
>>> result.status, result.stages, result.placement
('optimal', 2, {'port': 0, 'route': 1})

Each function does what the command of its name does, and takes the keywords of `Options`. It releases the GIL, heeds
Ctrl-C, and raises `Error` on bad input.
"""

from . import edits, reasons
from ._arguments import CompilerOptions, Options, Placement, RunOptions, Source
from ._commands import (
    bound,
    capacity,
    check,
    convert,
    diff,
    explain,
    export,
    graph,
    optimize,
    plan,
    report,
    solve,
    verify,
    what_if,
)
from ._error import Error
from ._items import (
    AsBuilt,
    Compile,
    Difference,
    Extreme,
    Move,
    ObjectiveValue,
    Obstacle,
    Part,
    Plan,
    ResourceChange,
    Saving,
    Summary,
    TableCapacity,
    TableChange,
    TradeOff,
    Violation,
)
from ._native import VERSION as __version__
from ._program import Block, Dependency, Group, Objective, SourceLine, Status
from ._progress import Progress
from ._results import (
    Bound,
    Capacities,
    Checked,
    Converted,
    Diff,
    Explanation,
    Exported,
    Graph,
    Optimization,
    Plans,
    Report,
    Result,
    Savings,
    Solution,
    Verdict,
)
from .edits import Edit
from .reasons import Reason

__all__ = [
    "AsBuilt",
    "Block",
    "Bound",
    "Capacities",
    "Checked",
    "Compile",
    "CompilerOptions",
    "Converted",
    "Dependency",
    "Diff",
    "Difference",
    "Edit",
    "Error",
    "Explanation",
    "Exported",
    "Extreme",
    "Graph",
    "Group",
    "Move",
    "Objective",
    "ObjectiveValue",
    "Obstacle",
    "Optimization",
    "Options",
    "Part",
    "Placement",
    "Plan",
    "Plans",
    "Progress",
    "Reason",
    "Report",
    "ResourceChange",
    "Result",
    "RunOptions",
    "Saving",
    "Savings",
    "Solution",
    "Source",
    "SourceLine",
    "Status",
    "Summary",
    "TableCapacity",
    "TableChange",
    "TradeOff",
    "Verdict",
    "Violation",
    "__version__",
    "bound",
    "capacity",
    "check",
    "convert",
    "diff",
    "edits",
    "explain",
    "export",
    "graph",
    "optimize",
    "plan",
    "reasons",
    "report",
    "solve",
    "verify",
    "what_if",
]

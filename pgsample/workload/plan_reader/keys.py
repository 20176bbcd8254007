"""The keys of a node whose types are checked, and what each kind of node must have."""

EXPRESSIONS = frozenset(
    {
        "Filter",
        "Index Cond",
        "Recheck Cond",
        "Hash Cond",
        "Merge Cond",
        "Join Filter",
        "One-Time Filter",
        "TID Cond",
        "Run Condition",
        "Conflict Filter",
        "Order By",
        "Cache Key",
        "Function Call",
    }
)
LISTS = frozenset({"Group Key", "Sort Key", "Presorted Key", "Output"})
COUNTS = frozenset(
    {
        "Rows Removed by Filter",
        "Rows Removed by Join Filter",
        "Rows Removed by Index Recheck",
        "Rows Removed by Conflict Filter",
        "Workers Planned",
        "Workers Launched",
        "Subplans Removed",
        "Heap Fetches",
        "Index Searches",
    }
)
FLAGS = frozenset({"Inner Unique", "Single Copy", "Disabled"})

NUMBERS = COUNTS | {
    "Startup Cost",
    "Total Cost",
    "Plan Rows",
    "Actual Startup Time",
    "Actual Total Time",
    "Actual Rows",
    "Actual Loops",
}
BOOLEANS = FLAGS | {"Parallel Aware", "Async Capable"}
STRINGS = EXPRESSIONS | {
    "Node Type",
    "Join Type",
    "Strategy",
    "Partial Mode",
    "Operation",
    "Command",
    "Scan Direction",
    "Parent Relationship",
    "Subplan Name",
    "Relation Name",
    "Schema",
    "Alias",
    "Index Name",
    "CTE Name",
    "Function Name",
}

JOINS = ("Nested Loop", "Hash Join", "Merge Join")
TABLE_SCANS = ("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan", "Sample Scan")
# Append is absent: pruning can remove all of its inputs.
LEAST_INPUTS = dict.fromkeys((*JOINS, "Recursive Union", "BitmapAnd", "BitmapOr"), 2) | {
    "Aggregate": 1,
    "Bitmap Heap Scan": 1,
    "Gather": 1,
    "Gather Merge": 1,
    "Group": 1,
    "Hash": 1,
    "Incremental Sort": 1,
    "Limit": 1,
    "LockRows": 1,
    "Materialize": 1,
    "Memoize": 1,
    "ModifyTable": 1,
    "ProjectSet": 1,
    "SetOp": 1,
    "Sort": 1,
    "Subquery Scan": 1,
    "Unique": 1,
    "WindowAgg": 1,
}
SUBPLANS = ("InitPlan", "SubPlan")

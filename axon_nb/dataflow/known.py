"""Names of library functions and methods, by what they do to the objects that they are given."""

import builtins


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They move or drop what the object holds, so all of it then depends on all of it.
REORDERING = _names("""
    sort reverse insert pop popitem popleft appendleft remove discard clear rotate shuffle
    heapify heappush heappop insort
""")
FILLERS = _names("append appendleft extend add update setdefault insert put write")  # they keep their arguments
_CHANGING = REORDERING | _names("append extend add update setdefault open input eval globals locals")
_BUILT_IN = frozenset(name for kind in (builtins, str, bytes, list, dict, set, float, int) for name in dir(kind))

# They change nothing, and fetch nothing from outside: ours, the standard library's, pydantic's and pandas's.
PURE = (_BUILT_IN - _CHANGING) | _names("""
    async_exec what_if why df cells judgments runs judgment sql
    dumps loads deepcopy search match fullmatch findall finditer sub group groups dedent wrap fill shorten
    most_common exists strftime isoformat mean median stdev model_dump model_dump_json model_copy
    agg assign astype concat describe drop drop_duplicates dropna explode fillna groupby head idxmax idxmin isin isna
    melt merge nlargest notna nsmallest pivot pivot_table rename reset_index sample set_index sort_values std
    tail to_dict to_frame to_html to_markdown to_numpy to_string transform value_counts apply item plot
""")

FILLING = {"setattr": 0, "setitem": 0, "dump": 1, "safe_dump": 1}  # the argument that takes the others
WRAPPING = _names("writer DictWriter getattr next vars max min choice")  # the result is, or is in, the first

PATH_METHODS = _names("read_text read_bytes write_text write_bytes open")
_FORMATS = ("csv", "json", "parquet", "excel", "pickle", "feather")
FILE_READERS = _names("read_text read_bytes loadtxt") | {f"read_{name}" for name in _FORMATS}
FILE_WRITERS = _names("write_text write_bytes savetxt") | {f"to_{name}" for name in _FORMATS}

# These give work to a thread or a task and return at once; those wait for it.
DEFERRING = _names("submit Thread Timer apply_async run_in_executor create_task ensure_future")
WAITING = _names("as_completed wait shutdown ThreadPoolExecutor ThreadPool run_until_complete")

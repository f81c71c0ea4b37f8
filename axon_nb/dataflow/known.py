"""The few things of which we know for certain what they do. Whatever is not named here is the outside."""

import ast
import datetime
import decimal
import re
from typing import Any

from axon_nb.dataflow.names import called, own_nodes

# Kinds of values
FIXED = "fixed"
HANDLE = "handle"  # evidence, a judgment or a run, whose content cannot be had without an event
DATA = "data"  # a list, a mapping or one of the user's objects
CLASS = "class"  # the user's
OBJECT = "object"  # a library's, which holds only what it was given, such as a table. Its methods may do anything.
POOL = "pool"  # of threads, or one of its futures
LAZY = "lazy"  # a generator, from which any code may draw, and stop at any element
LATER = "later"  # a thread or a task that outlasts its statement may still change it
FOREIGN = "foreign"
OURS, SOURCES, RUNTIME = "ours", "sources", "runtime"  # a session, a grid and the like; `session.evidence`; `runtime`

SCALARS = (str, int, float, bytes, complex, type(None), range, decimal.Decimal, datetime.date, datetime.timedelta)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These compute a value from their arguments, change none of them, and keep nothing.
_PLAIN = _words("""axon_nb base64 collections copy dataclasses datetime decimal enum fractions hashlib math pydantic re
    statistics string textwrap types typing unicodedata""")
_RULES = {
    "scalar": """builtins str int float bool len abs round format repr ord chr hash isinstance any all hasattr,
        asyncio sleep, contextlib suppress, json dumps, time sleep time monotonic perf_counter""",
    "plain": """builtins sum min max set frozenset dict bytes divmod pow type getattr object,
        functools partial, itertools chain product combinations batched pairwise, json loads""",
    "list": "builtins list tuple, tqdm tqdm tqdm_asyncio tqdm_notebook",
    "object": "numpy array mean median std sum, pandas DataFrame Series concat isna notna, pathlib Path PosixPath",
    "pool": "asyncio Semaphore Lock, concurrent ThreadPoolExecutor",
    "awaited": "asyncio run wait_for",
    "task": "asyncio create_task ensure_future",
    "same": "builtins staticmethod classmethod property, dataclasses dataclass",
    "recorded": "axon_nb agentic_function tool",
    "unreadable": "builtins exec eval globals locals vars",
    "print": "builtins print, IPython display",
    "by name": """builtins sorted reversed enumerate zip range map filter super, asyncio gather to_thread,
        axon_nb Session, concurrent as_completed, functools wraps, threading Thread""",
}
_GROUPS = [(rule, *group.split()) for rule, groups in _RULES.items() for group in groups.split(",")]
RULES = {(package, name): name if rule == "by name" else rule for rule, package, *names in _GROUPS for name in names}

# Methods
CHANGING = _words("add appendleft sort reverse insert pop popitem popleft remove discard clear update setdefault")
TO_TEXT = frozenset(name for name in dir(str) if "split" not in name and "partition" not in name)
READING = _words("get keys copy most_common model_dump model_dump_json _asdict _replace").union(
    *map(dir, (*SCALARS, tuple, frozenset, re.Pattern, re.Match, datetime.datetime))
)
OF_TABLES = _words("""all any astype copy count cumsum describe drop dropna fillna get groupby head idxmax idxmin isna
    item items iterrows itertuples max mean median merge min nlargest notna nsmallest reset_index round set_index
    sort_values std sum tail to_dict to_list tolist unique value_counts""")
ADDING = ("add", "load")  # of sources. Their events only say which ones the code got.
DRAWING = _words("list tuple set dict sorted sum min max join extend Counter")  # all that a generator has, and at once


def is_drawn(node: Any) -> bool:
    """Whether all that a lazy expression has to give is taken from it where it stands."""
    if isinstance(above := node.parent, ast.For) and not isinstance(node, ast.GeneratorExp):
        return not any(isinstance(inner, ast.Break | ast.Return) for inner in own_nodes(above.body))
    return isinstance(above, ast.Starred) or called(above) in DRAWING


def rule_for(code: Any) -> str | None:
    """For a library's function, class or module."""
    name = getattr(code, "__name__", "")
    package = str(getattr(code, "__module__", name)).partition(".")[0].lstrip("_")
    is_plain = package in _PLAIN or (isinstance(code, type) and issubclass(code, BaseException))
    return RULES.get((package, name), "plain" if is_plain else None)

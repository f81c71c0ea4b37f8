"""The record: in memory, in each kernel's journal, and in the DuckDB file.

The journal folder holds:

    <format>-<writer>-<number>.jsonl  a kernel's rows; a line is a transaction: ["<CRC-32>",[[table,[values…]],…]]
    <writer>.alive                    locked while that kernel lives
    store.lock                        locked by the kernel that is using the file
    turn.lock                         locked during a query, which puts off others' folds and queries, not their runs
    folded                            the last fold, and an epoch that changes when the file is replaced
    vectors/                          the cache of `Find`

To change the format, add a script to `migrations/`, raise `FORMAT` in `rows.py`, update `tests/fixtures/schema.txt`,
and run `python -m tests.fixtures.make_store`. Do so too for any event that an earlier release would misread. If a
row's fields change, `Journal.read` must also convert the lines of older segments.
"""

"""Python's data flow, read from its source.

`scope` turns a function, a script or a notebook's statement into terms that say where each value comes from.
`stack` notes, as the code runs, which events happened at which expression. `query` follows the terms of an argument
back to those events. Nothing here knows what an event stands for, and none of the user's code is run or changed.
"""

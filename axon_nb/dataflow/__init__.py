"""Python's data flow: which results and evidence reach the names in a call's arguments and conditions.

`caller` logs each result at the expression that received it. `evaluator` goes through each statement once, with `feeds`
in place of values. `exact` then looks at the running turn and the real argument, to see which results are in it.
All code that `known` does not name is `outside`. None of the user's code is run or changed.
"""

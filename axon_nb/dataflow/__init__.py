"""Python's data flow: which results and evidence reach the names in a call's arguments and conditions.

`caller` logs each result at the expression that received it. `evaluator` goes through a statement with `feeds` in
place of values, and each running call or turn is an `activation`. `exact` looks at which results are in a real value.
All code that `known` does not name is `outside`. None of the user's code is run or changed.
"""

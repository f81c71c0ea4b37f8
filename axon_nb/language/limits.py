"""How large a program may be. Within these, code that walks the tree may recurse."""

SOURCE_CHARACTERS = 1_000_000
BLOCK_DEPTH = 40  # each `else if` is one level
EXPRESSION_DEPTH = 64  # each operator or field of a chain is one level
TYPE_DEPTH = 16
NUMBER_DIGITS = 100
IMPORT_DEPTH = 32
SYNTAX_ERRORS = 50  # reading stops after this many
MISSING_MARKS = 5  # only for this many errors is a forgotten bracket or quote looked for

"""Find the forgotten bracket or quote behind a syntax error, which usually shows itself some lines later.

The layout says where the damaged declaration ends, and suggests places for the mark. Each is tried by parsing.
A mark that would do in two places, with two meanings, is left for the author to put in.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from axon_nb.language.diagnostics import Edit, Remedy, edited
from axon_nb.language.keywords import DECLARATIONS, STATEMENTS
from axon_nb.language.tokens import OPENERS, Mistake, Source, Token

_LONGEST = 20_000  # characters of a declaration that is searched
_TRIES = 24
_DECLARATION = re.compile(rf"^([ \t]*)(?:{'|'.join(sorted(DECLARATIONS))})[ \t]+[\w{{@]", re.MULTILINE)
_QUOTE = re.compile(r'\\.|(")')
_AFTER_STRING = re.compile(r"[ \t]*(?:[ \t](?:\w+:|//|#)|[}\]),]|\r?$)")
_BEFORE_FIELD = re.compile(r"[ \t]+\w+:")
_BEFORE_STRING = re.compile(r"[:=(\[,][ \t]*")


class Damage(NamedTuple):
    """The text from `start` to `end` cannot be read because of `mistake`. It declares `names`."""

    mistake: Mistake
    start: int
    end: int
    names: list[str]


class _Guess(NamedTuple):
    edit: Edit
    blamed: int  # the offset of the character to point at
    message: str
    title: str


def starts_block(source: Source, at: int, last: Token | None) -> bool:
    """Whether a declaration starts its line, and is not indented under the `last` one that did."""
    token = source.tokens[at]
    if not source.starts_declaration(at) or (last and token.span.column > last.span.column):
        return False
    return at == 0 or source.tokens[at - 1].span.line < token.span.line


def find(first: Token, failed: Token, first_mistake: Callable[[Source], int | None]) -> Damage | None:
    """Look in the declaration that begins with `first`, whose reading stopped at `failed`."""
    whole, margin = first.source, first.span.column - 1
    following = (found.start() for found in _DECLARATION.finditer(whole.text, first.end) if len(found[1]) <= margin)
    end = next(following, len(whole.text))
    if end - first.start > _LONGEST:
        return None
    # From here on, offsets count from the start of the declaration's line.
    base = first.start - margin
    block = Source(" " * margin + whole.text[first.start : end])
    stopped = min(failed.start, end) - base
    if found := _best(block, _guesses(block, whole, stopped), stopped, first_mistake):
        guess, mended = found
        edit = Edit(base + guess.edit.start, base + guess.edit.end, guess.edit.text)
        span, line = whole.span(base + guess.blamed, base + guess.blamed + 1), whole.span(edit.start, edit.end).line
        line += edit.text.count("\n")
        fix = f"{guess.title}{'' if line == span.line else f', on line {line}'}."
        mistake = Mistake(guess.message, span, fix, cure=Remedy(guess.title.replace("`", ""), (edit,)))
        others = (other for other in islice(_guesses(block, whole, stopped), _TRIES) if _are_apart(block, guess, other))
        rivals = (other for other in others if first_mistake(Source(edited(block.text, [other.edit]))) is None)
        if not _is_certain(block, guess, mended, first_mistake(mended) is None, rivals):
            mistake = Mistake(guess.message, span, f"{guess.title}." if edit.text else "Remove it, or another.")
        tokens = mended.tokens
        names = [tokens[at + 1].word for at in range(len(tokens) - 1) if mended.starts_declaration(at)]
        return Damage(mistake, first.start, end, names)
    return None


def _best(
    block: Source, guesses: Iterator[_Guess], stopped: int, first_mistake: Callable[[Source], int | None]
) -> tuple[_Guess, Source] | None:
    """The first guess that mends the block, or else the one that leaves the latest mistake, on another line."""
    best, furthest = None, 0
    for guess in islice(guesses, _TRIES):
        mended = Source(edited(block.text, [guess.edit]))
        mistake = first_mistake(mended)
        if mistake is None:
            return guess, mended
        passed = max(stopped, guess.edit.start) + len(guess.edit.text)
        if mistake > furthest and "\n" in mended.text[passed:mistake]:
            best, furthest = (guess, mended), mistake
    return best


def _are_apart(block: Source, one: _Guess, other: _Guess) -> bool:
    start, end = sorted((one.edit.start, other.edit.start))
    return bool(block.text[start:end].strip())


def _is_certain(block: Source, guess: _Guess, mended: Source, is_whole: bool, rivals: Iterator[_Guess]) -> bool:
    """`is_whole` if `mended` has no mistake left. `rivals` are the other guesses that leave none."""
    edit = guess.edit
    mark = edit.text.strip() or "}"
    if mark in "{}":
        line = mended.span(edit.start + len(edit.text), edit.start + len(edit.text)).line
        pairs = [at for at, token in enumerate(mended.tokens) if token.kind == "{" and token.partner]
        if not is_whole:  # further on, the braces may still be paired wrongly
            pairs = [at for at in pairs if mended.tokens[at].span.line == line]
        return bool(pairs) and all(_is_laid_out(mended, at, line) for at in pairs)
    is_at_field = mark == '"' and (
        _BEFORE_FIELD.match(block.text, edit.end) or block.text[: edit.start].rstrip().endswith(":")
    )
    return is_whole and bool(is_at_field or next(rivals, None) is None)


def _is_laid_out(source: Source, at: int, mended_line: int) -> bool:
    """Whether the lines themselves show what stands inside the brace at `at`."""
    tokens, opener = source.tokens, source.tokens[at]
    if opener.span.line < tokens[opener.partner].span.line:
        margin = len(_margin(source, opener))
        starts = [one for before, one in pairwise(tokens[at : opener.partner]) if one.span.line > before.span.line]
        return all(len(_margin(source, token)) > margin for token in starts)
    if opener.span.line != mended_line:
        return True
    inside, statements = at + 1, 0
    while inside < opener.partner:
        statements += tokens[inside].text in STATEMENTS
        inside = source.after(inside)
    return opener.partner > at + 1 and statements <= 1


def _guesses(block: Source, whole: Source, stopped: int) -> Iterator[_Guess]:
    if block.tokens[-2].kind == "UNCLOSED":
        if block.tokens[-2].text.startswith('"'):
            yield from _quotes(block.text)
        return
    counts, everywhere = (Counter(token.kind for token in source.tokens) for source in (block, whole))
    for opener, closer in OPENERS.items():
        # Where nothing is indented, a block may seem to end early. The whole source then has no bracket to spare.
        if everywhere[opener] == everywhere[closer] and whole.tokens[-2].kind != "UNCLOSED":
            continue
        if counts[opener] > counts[closer]:
            yield from _closers(block, opener, stopped)
        elif counts[opener] < counts[closer] and opener == "{":
            yield from _braces(block, stopped)


def _quotes(text: str) -> Iterator[_Guess]:
    for line in re.finditer(r"[^\n]+", text):
        if not any(token.kind == "UNCLOSED" for token in Source(line[0]).tokens):
            continue
        quotes = [found.start() for found in _QUOTE.finditer(text, *line.span()) if found[1]]
        for opening, limit in zip(quotes[::2], [*quotes[1::2], line.end()], strict=False):
            for found in _AFTER_STRING.finditer(text, opening + 1, limit):
                at = found.start()
                if at == opening + 1:  # with nothing in it, this is rather a closing quote
                    continue
                if text[at - 1] in "”“’»":
                    message = "This string is never closed: a typographic quote does not end it."
                    yield _Guess(Edit(at - 1, at, '"'), opening, message, 'End it with a straight `"`')
                else:
                    yield _Guess(Edit(at, at, '"'), opening, "This string is never closed.", 'Add the closing `"`')
        for closing in quotes[::2]:
            for found in list(_BEFORE_STRING.finditer(text, line.start(), closing))[::-1]:
                at = found.end()
                yield _Guess(Edit(at, at, '"'), at, "This text has no opening quote.", 'Add the opening `"`')


def _closers(block: Source, opener: str, stopped: int) -> Iterator[_Guess]:
    closer, tokens = OPENERS[opener], block.tokens[:-1]
    if opener == "{":
        edits = [edit for at in reversed(range(len(tokens))) if (edit := _closer_by_layout(block, at))]
        edits += [Edit(token.end, token.end, " }") for token in _just_before(block, stopped)]
    else:
        first = next((token for token in tokens if token.kind == opener and not token.partner), tokens[-1])
        ends = [token for token, following in pairwise(block.tokens) if following.kind not in (".", ",")]
        edits = [Edit(token.end, token.end, closer) for token in ends if token.start > first.start]
    for edit in edits:
        mended = Source(edited(block.text, [edit])).tokens
        at = edit.start + len(edit.text) - 1
        if opened := next((token for token in mended if token.partner and mended[token.partner].start == at), None):
            yield _Guess(edit, opened.start, f"This `{opener}` is never closed.", f"Add the missing `{closer}`")


def _closer_by_layout(block: Source, at: int) -> Edit | None:
    """The `}` that the brace at `at` lacks, if the lines that are indented under it do not close it."""
    tokens = block.tokens
    if tokens[at].kind != "{":
        return None
    margin, depth, last = _margin(block, tokens[at]), 1, tokens[at]
    for token in tokens[at + 1 : -1]:
        if token.span.line > last.span.line:
            indent = len(_margin(block, token))
            if indent < len(margin) or (indent == len(margin) and token.kind != "}"):
                break
        depth += {"{": 1, "}": -1}.get(token.kind, 0)
        if depth == 0:
            return None
        last = token
    is_one_line = last.span.line == tokens[at].span.line
    return Edit(last.end, last.end, " }" if is_one_line else f"\n{margin}}}")


def _margin(block: Source, token: Token) -> str:
    line = block.text[token.start - token.span.column + 1 : token.start]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _just_before(block: Source, offset: int) -> list[Token]:
    """The last few tokens, nearest first."""
    return [token for token in block.tokens[:-1] if token.start < offset][:-4:-1]


def _braces(block: Source, stopped: int) -> Iterator[_Guess]:
    """There are more `}` than `{`."""
    if block.text.startswith("}", stopped):
        return  # the parser has stopped at the very brace
    for token in _just_before(block, stopped):
        edit = Edit(token.end, token.end, " {")
        yield _Guess(edit, token.end - 1, "A `{` is missing after this.", "Add the missing `{`")
    closers = [token for token in block.tokens if token.kind == "}" and token.start < stopped][:-4:-1]
    # One that starts its line stands where the author wanted it.
    for token in sorted(closers, key=lambda token: len(_margin(block, token)) == token.span.column - 1):
        yield _Guess(Edit(token.start, token.end, ""), token.start, "This `}` is one too many.", "Remove it")

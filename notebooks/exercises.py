"""The exercises of 02-composition-rules.ipynb. docs/composition.md shows how to write more."""

from axon_nb.testing import document, exercise

LETTER = document("letter", "We offer 840 euros per tonne.")


def asks(answer, flow, first, second, *, also_the_letter=False, anchors=()):
    """The flow asks `first` of the letter, and `second` of that reply, and hands the second reply back."""
    questions = answer.questions(flow, LETTER, anchors=anchors)
    texts = [question.text for question in questions]
    assert texts == [first, second], f'{flow} should ask "{first}" and then "{second}" It asks: {texts}'
    assert "letter" in questions[0].sees, f'In {flow}, "{first}" is not shown the document.'
    assert first in questions[1].sees, f'In {flow}, "{second}" is not shown the reply to "{first}"'
    assert "letter" in questions[1].sees or not also_the_letter, f'In {flow}, "{second}" is not shown the document.'
    assert questions[1].is_result, f'{flow} should hand back the reply to "{second}"'
    return questions


@exercise("Brief", "Risks")
def lift_the_repeat(answer):
    one, _ = asks(answer, "Brief", "List the parties.", "Write a brief.")
    other, _ = asks(answer, "Risks", "List the parties.", "Name the risks.")
    places = answer.written("List the parties.")
    places = places if places[1:] else sorted({one.written_in, other.written_in})
    assert not places[1:], f'"List the parties." is still written more than once, in {" and ".join(places)}.'


@exercise("Review")
def collapse_the_chain(answer):
    questions = asks(answer, "Review", "Summarise it.", "Rate the summary.")
    at_work = {"Review", *(question.flows[-1] for question in questions)}
    for question in questions:
        for flow in question.flows:
            assert flow in at_work, f"{flow} is still a detour: it asks nothing itself, and only calls another flow."


@exercise("Quote")
def bind_the_inner_step(answer):
    questions = asks(
        answer, "Quote", "What is on offer?", "What is the price?", also_the_letter=True, anchors=["Sourced"]
    )
    for question in questions:
        assert answer.refuses("Quote", LETTER, question=question.text, anchors=["Sourced"]), (
            f"{question.written_in} gave an answer with no source, and nothing stopped it."
        )

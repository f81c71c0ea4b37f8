"""What a traced call is given besides text: it is flagged where we can read it, and untracked where we cannot."""

import json

import pytest

from tests.interop.traces.spans import QUOTE, llm, load, span
from tests.interop.traces.test_genai import CONTRACT, EXPORTS, chat, steps

PDF = "JVBERi0xLjQK"
ASKED = "What is the price?"


def outcome(m, tmp_path, *spans):
    m.evidence.add("quote", text=QUOTE)
    [run] = load(m, tmp_path, spans)
    assert PDF not in str(run.prompts) and run.model_calls == 1
    preview = m.what_if("quote")
    return "flagged" if preview.needs_review else "untracked" if preview.untracked else "unaffected"


def with_block(id, parent, block, start=0, end=100):
    prefix = "llm.input_messages.0.message.contents"
    more = {
        "llm.input_messages.0.message.role": "user",
        f"{prefix}.0.message_content.type": "text",
        f"{prefix}.0.message_content.text": ASKED,
        "llm.output_messages.0.message.content": "840",
        **{f"{prefix}.1.message_content.{key}": value for key, value in block.items()},
    }
    return span(id, parent, "ask", start, end, kind="LLM", more=more)


@pytest.mark.parametrize(
    ("block", "wanted"),
    [
        ({"type": "document", "document.document.content": QUOTE}, "flagged"),
        ({"type": "document", "document.document.content": "Another text altogether."}, "unaffected"),
        ({"type": "document", "document.document.content": "__REDACTED__"}, "untracked"),
        ({"type": "document", "document.document.url": f"data:application/pdf;base64,{PDF}"}, "untracked"),
        ({"type": "document", "document.document.id": "file-1"}, "untracked"),
        ({"type": "audio", "audio.audio.url": "call.wav", "audio.audio.transcript": QUOTE}, "flagged"),
        ({"type": "audio", "audio.audio.transcript": "Some of the words were these."}, "untracked"),
        ({"type": "video", "video.video.url": "tour.mp4"}, "untracked"),
        ({"image.image.url": "scan.png"}, "untracked"),
        ({"type": "hologram"}, "untracked"),
        ({"type": "reasoning", "text": "Let me see."}, "unaffected"),
        ({"type": "tool_use"}, "unaffected"),
    ],
)
def test_a_block_of_openinference(m, tmp_path, block, wanted):
    assert outcome(m, tmp_path, with_block(1, None, block)) == wanted


PARTS = [
    ({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": QUOTE}}, "flagged"),
    ({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}}, "untracked"),
    ({"type": "file", "file": {"file_data": PDF}}, "untracked"),
    ({"type": "input_file", "file_id": "file-1"}, "untracked"),
    ({"type": "input_audio", "input_audio": {"data": PDF}}, "untracked"),
    ({"type": "hologram", "content": PDF}, "untracked"),
    ({"inline_data": {"mime_type": "video/mp4", "data": PDF}, "text": None}, "untracked"),
    ({"fileData": {"fileUri": "files/1"}}, "untracked"),
    ({"document": {"format": "pdf", "source": {"bytes": PDF}}}, "untracked"),
    ({"type": "search_result", "content": [{"type": "text", "text": QUOTE}]}, "flagged"),
    ({"type": "tool_result", "content": QUOTE}, "flagged"),
    ({"type": "tool_result", "content": [{"type": "image", "source": {"data": PDF}}]}, "untracked"),
    ({"type": "tool_result", "content": [{"type": "invoice", "euros": 12}]}, "unaffected"),
    ({"function_response": {"name": "fetch", "response": {"text": QUOTE}}}, "flagged"),
    ({"type": "thinking", "thinking": "Let me see."}, "unaffected"),
]


@pytest.mark.parametrize(("part", "wanted"), PARTS)
def test_a_part_in_genais_messages(m, tmp_path, part, wanted):
    shown = json.dumps([{"role": "user", "parts": [{"type": "text", "content": ASKED}, part]}])
    assert outcome(m, tmp_path, chat(1, None, "ask", 0, 9, "", "840", {"gen_ai.input.messages": shown})) == wanted


@pytest.mark.parametrize(("part", "wanted"), PARTS)
def test_a_part_that_only_the_calls_input_holds(m, tmp_path, part, wanted):
    request = {"messages": [{"role": "user", "content": [{"type": "text", "text": ASKED}, part]}]}
    assert outcome(m, tmp_path, llm(1, None, "ask", 0, 9, ASKED, "840", input=request)) == wanted


@pytest.mark.parametrize("request_", [{"previous_response_id": "resp_1"}, {"config": {"cached_content": "caches/1"}}])
def test_what_the_provider_has_kept_is_untracked(m, tmp_path, request_):
    assert outcome(m, tmp_path, llm(1, None, "ask", 0, 9, ASKED, "840", input=request_)) == "untracked"


@pytest.mark.parametrize("is_inner", [True, False])
@pytest.mark.parametrize(
    ("block", "wanted"),
    [({"type": "video"}, "untracked"), ({"type": "document", "document.document.content": QUOTE}, "flagged")],
)
def test_what_one_of_two_instrumentors_left_out_still_counts(m, tmp_path, is_inner, block, wanted):
    outer, inner = ({}, block) if is_inner else (block, {})
    assert outcome(m, tmp_path, with_block(1, None, outer), with_block(2, 1, inner, 10, 90)) == wanted


@pytest.mark.parametrize("name", ["adk-first-schema", "adk"])
def test_an_agent_of_googles_adk(m, name):
    """It is asked which law governs, calls a tool that returns CONTRACT, and answers. ADK 2.17 wrote the files."""
    m.evidence.add("nda", text=CONTRACT)
    m.evidence.add("quote", text=QUOTE)
    [run] = m.import_otlp(EXPORTS / f"{name}.jsonl")
    call, answer = [judgment for judgment in run.judgments if judgment.kind == "inference"]
    assert (call.value.replace(" ", ""), answer.value, run.model_calls) == ('fetch({"name":"nda"})', "Delaware", 2)
    assert run.prompts[0][1].startswith("system: Be brief.") and run.prompts[0][1].endswith("user: Which law?")
    flagged = m.what_if("nda").needs_review
    assert answer in flagged and call not in flagged
    # The first schema drops an attached file without a sign, so none of its calls is known to have had none.
    assert (call in m.what_if("quote").untracked) == (name == "adk-first-schema")
    assert "execute_tool fetch" in steps(flagged)

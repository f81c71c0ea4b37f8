"""The words of the language. None is reserved: each is a keyword only where the grammar expects it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MODES = _words("know believe speculate doubt")
CORE = _words("import type persona context anchor memory tool intent flow run let") | MODES
ENDPOINTS = _words("axonendpoint axpoint")
# These may lack a name and braces, and their name may refer to another declaration.
LOOSE = _words("mcp ingest persist retrieve mutate purge transact")
INFRASTRUCTURE = (
    ENDPOINTS
    | LOOSE
    | _words(
        """agent attest axonstore budget cache channel component compute cors corpus credential daemon dataspace
        deliver document effect ensemble extension fabric heal immune lambda lease ledger mandate manifest notify
        observable observe ots pix psyche reconcile reflex resource savant scope session shield socket synth
        topology upstream view voice window witness"""
    )
)
DECLARATIONS = CORE | INFRASTRUCTURE

STATEMENTS = _words(
    "step let if else for break continue return par use use_tool probe reason validate refine weave remember recall run"
)
OUTSIDE_CORE = _words(
    """hibernate emit publish discover listen daemon persist retrieve mutate purge shield mandate ots lambda compute
    declassify navigate drill trail corroborate focus associate aggregate explore ingest grad forge stream handle
    perform resume abort forward mint rotate warden quant yield deliberate consensus transact"""
)
CONNECTIVES = _words("in from into on as with within constrained_by where compliance identifier and or not")

# Each method, with the number of arguments it takes.
METHODS = {
    **dict.fromkeys(_words("length count is_empty is_null as_int as_float as_string as_bool"), 0),
    **dict.fromkeys(_words("contains starts_with ends_with"), 1),
}

from axon_nb.evidence.formats.first_format import read_word

__all__ = ["read_word"]

"""The explorer: a widget, a static picture and an offline page of the same graph."""

from axon_nb.widgets.explorer import Explorer
from axon_nb.widgets.export import export_html
from axon_nb.widgets.layout import draw

__all__ = ["Explorer", "draw", "export_html"]

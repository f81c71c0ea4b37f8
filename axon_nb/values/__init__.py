"""Values as a run holds them: their types, stored form, citations and anchors."""

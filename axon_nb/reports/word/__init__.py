"""Reports in Word: reading an author's own, and writing one with footnotes and tracked changes."""

"""Reports: texts whose every sentence is a judgment, kept up to date like the rows of a grid."""

"""One module for each family of file formats. Each loads its library only when such a file is read."""

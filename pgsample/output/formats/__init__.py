"""One file for each of `pgsample.formats.FORMATS`, whose `write` turns a result into text."""

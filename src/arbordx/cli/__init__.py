"""The command line: options in, summary out."""

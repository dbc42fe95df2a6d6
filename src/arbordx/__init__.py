"""Tree-based diagnostic models from a table of patients, honestly validated."""

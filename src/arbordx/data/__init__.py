"""From files to a checked table: readers, column roles and the audit."""

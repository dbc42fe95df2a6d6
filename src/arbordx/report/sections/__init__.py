"""The parts of a report. Each function takes a study and yields what applies to it."""

"""Why a model answers as it does: rules, importances and per-patient contributions."""

"""What every estimator stands on: the column schema, folds, and trees as text."""

"""Arrays in, arrays out: column coding, split search, growing, pruning and prediction."""

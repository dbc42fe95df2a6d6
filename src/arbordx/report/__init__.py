"""From results to figures, pages and the calculator."""

"""The learners that the multi-label forest is compared with."""

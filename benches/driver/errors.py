"""The one way in which the benchmark gives up."""


class BenchError(Exception):
    """Something is missing or went wrong, so no figure could be trusted."""

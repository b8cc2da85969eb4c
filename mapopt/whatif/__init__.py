"""Questions about a result that take more solving: what a limit is worth, and why there is no solution."""

"""The dual state, its update rules and the schedules that drive it."""

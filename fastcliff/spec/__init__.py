"""What to run: axes, schedules, files and their validation."""

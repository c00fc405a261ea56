"""The compiled learners and their drivers."""

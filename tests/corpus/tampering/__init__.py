"""Edits real G-code as a saboteur or an owner would. It shares nothing with the data set's generator."""

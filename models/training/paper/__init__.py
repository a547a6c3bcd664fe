"""The method of Ali, Cano and Ahmed (2025), as a baseline. See docs/paper-baseline.md."""

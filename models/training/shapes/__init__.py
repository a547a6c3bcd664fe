"""Fits the shape classifier and the early recogniser on pictures that `layerguard-shape-models` drew."""

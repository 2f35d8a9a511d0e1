"""Finding the entities that two graphs share."""

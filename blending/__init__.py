"""Mined rules beside embedding models: a ranking that is fitted on valid, and explains itself."""

"""The papers' claims, as pytest assertions."""

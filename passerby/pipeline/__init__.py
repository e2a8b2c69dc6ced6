"""The stages chained together, as the actors run them."""

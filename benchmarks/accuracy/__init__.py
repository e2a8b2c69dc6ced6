"""How often the whole chain is right: on streets, at home, and in awkward light."""

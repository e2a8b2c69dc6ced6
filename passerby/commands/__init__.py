"""Every command. cli.py only parses their arguments."""

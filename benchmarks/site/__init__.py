"""The site tracker on real footage, and on simulated sites."""

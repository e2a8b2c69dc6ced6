"""The drawn site of the demo and the tests."""

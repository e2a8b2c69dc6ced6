"""The Ray actors. Each is a shell around the library; no other code imports Ray."""

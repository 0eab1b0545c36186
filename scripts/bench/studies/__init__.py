"""The suite's own benchmark studies."""

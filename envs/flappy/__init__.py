"""Headless Flappy Bird, with the rules of Sourabh Verma's FlapPyBird."""

"""Reads users' tables, turns their columns into features, and holds rows out."""

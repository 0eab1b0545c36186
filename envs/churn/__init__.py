"""Churn, or any labelled table, as a contextual bandit."""

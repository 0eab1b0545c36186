"""The Telco features, the reward per customer and Bayes' rule, the plain way."""

import pandas as pd


def telco_features(path):
    table = pd.read_csv(path).drop(columns=["customerID", "Churn"]).astype({"SeniorCitizen": str})
    table["TotalCharges"] = pd.to_numeric(table["TotalCharges"], errors="coerce").fillna(0)
    features = pd.get_dummies(table, prefix_sep="=", drop_first=True).astype(float)
    return (features - features.mean()) / features.std(ddof=0)


def reward_per_customer(chances_of_leaving, flagged):
    """The task's metric: each customer counts once."""
    total = 0.0
    for chance, is_flagged in zip(chances_of_leaving, flagged, strict=True):
        total += chance * 0.5 - (1 - chance) * 1.5 if is_flagged else (1 - chance) - chance * 2
    return total / len(flagged)


def balanced_chances(chances, shares):
    """What one row's class probabilities become when every class is drawn equally often."""
    weights = [chance / share for chance, share in zip(chances, shares, strict=True)]
    return [weight / sum(weights) for weight in weights]

"""The Telco features the plain way, by pandas."""

import pandas as pd


def telco_features(path):
    table = pd.read_csv(path).drop(columns=["customerID", "Churn"]).astype({"SeniorCitizen": str})
    table["TotalCharges"] = pd.to_numeric(table["TotalCharges"], errors="coerce").fillna(0)
    features = pd.get_dummies(table, prefix_sep="=", drop_first=True).astype(float)
    return (features - features.mean()) / features.std(ddof=0)

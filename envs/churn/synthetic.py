"""Draws customers like the Telco table's, each with a known chance of leaving.

Each column is drawn given a few earlier ones. ``scripts/fit_synthetic.py`` fits the parameters in `MODEL_FILE`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.envs.churn.telco import ADD_ONS, COLUMNS
from pentathlon.envs.tables.encoding import raw_features
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.kernel import Array

MODEL_FILE = Path(__file__).with_name("synthetic.json")
TENURE_EDGES = np.array([0, 1, 2, 6, 12, 24, 36, 48, 60, 70, 73])
"""Tenure is drawn as one of these bands of months, and then evenly within it."""

PARENTS: dict[str, list[str]] = {
    "gender": [],
    "SeniorCitizen": [],
    "Partner": ["SeniorCitizen"],
    "Dependents": ["SeniorCitizen", "Partner"],
    "InternetService": ["SeniorCitizen", "Dependents"],
    "Contract": ["Partner", "InternetService"],
    "tenure": ["InternetService", "Contract"],
    "PhoneService": ["InternetService"],
    "MultipleLines": ["PhoneService", "InternetService", "tenure"],
    **{name: ["InternetService", "Contract"] for name in ("OnlineSecurity", "TechSupport")},
    **{name: ["InternetService", "tenure"] for name in ("OnlineBackup", "DeviceProtection", "StreamingTV")},
    "StreamingMovies": ["StreamingTV", "tenure"],
    "PaperlessBilling": ["InternetService", "SeniorCitizen"],
    "PaymentMethod": ["InternetService", "Contract"],
}
LEVELS = {spec["name"]: spec["levels"] for spec in COLUMNS if "levels" in spec}
PRICED = ["PhoneService", "MultipleLines", "InternetService", *ADD_ONS]


def draw_customers(rows: int) -> tuple[pd.DataFrame, Sheet, Array]:
    """The table, the same as a `Sheet`, and each customer's chance of leaving."""
    model: dict[str, Any] = json.loads(MODEL_FILE.read_bytes())
    generator = np.random.RandomState(0)  # Unlike the newer generators, its draws never change.
    drawn: dict[str, Array] = {}
    for name, parents in PARENTS.items():
        cumulative = np.cumsum(model["chances"][name], axis=-1)[tuple(drawn[parent] for parent in parents)]
        drawn[name] = (generator.random_sample((rows, 1)) * cumulative[..., -1:] >= cumulative).sum(1, np.int8)
    table = pd.DataFrame({name: pd.Categorical.from_codes(drawn[name], levels) for name, levels in LEVELS.items()})
    table["tenure"] = generator.randint(
        TENURE_EDGES[drawn["tenure"]], TENURE_EDGES[drawn["tenure"] + 1], dtype=np.int64
    )
    price = model["base_price"] + sum(np.take(model["prices"][name], drawn[name]) for name in PRICED)
    table["MonthlyCharges"] = generator.normal(price, model["price_noise"]).round(2)
    drift = generator.normal(1, model["total_noise"], rows)
    table["TotalCharges"] = (table["tenure"] * table["MonthlyCharges"] * drift).round(2)
    features = zip(model["coefficients"], raw_features(sheet := Sheet(table), COLUMNS), strict=True)
    logit = model["intercept"] + sum(coefficient * feature for coefficient, feature in features)
    return table, sheet, 1 / (1 + np.exp(-logit))

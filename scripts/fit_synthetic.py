"""Fits the synthetic customers to the Telco table: ``python -m pentathlon.scripts.fit_synthetic``."""

import json
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from pentathlon.envs.churn import synthetic, telco
from pentathlon.envs.churn.synthetic import LEVELS, PARENTS, PRICED, TENURE_EDGES
from pentathlon.envs.tables.encoding import raw_features
from pentathlon.envs.tables.levels import level_numbers
from pentathlon.envs.tables.named import read_numbers
from pentathlon.envs.tables.sheet import Sheet


def _rounded(values: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.4g}"))(values).tolist()


def fit(sheet: Sheet) -> dict[str, Any]:
    amounts = ("tenure", "MonthlyCharges", "TotalCharges")
    tenure, monthly, total = (read_numbers(sheet.column(name), required=False) for name in amounts)
    codes = {name: level_numbers(sheet.column(name), levels) for name, levels in LEVELS.items()}
    codes["tenure"] = np.digitize(tenure, TENURE_EDGES) - 1
    chances = {}
    for name, parents in PARENTS.items():
        counts = np.zeros([codes[column].max() + 1 for column in (*parents, name)])
        np.add.at(counts, tuple(codes[column] for column in (*parents, name)), 1)
        chances[name] = _rounded(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))

    services = [np.eye(len(LEVELS[name]))[codes[name]] for name in PRICED]
    pricing = LinearRegression().fit(np.hstack(services), monthly)
    prices = np.split(pricing.coef_, np.cumsum([one.shape[1] for one in services])[:-1])

    raw = np.array(list(raw_features(sheet, telco.COLUMNS))).T
    mean, scale = raw.mean(axis=0), raw.std(axis=0)
    leaves = level_numbers(sheet.column(telco.TARGET), telco.CLASSES)
    leaving = LogisticRegression(tol=1e-8, max_iter=10_000).fit((raw - mean) / scale, leaves)
    return {
        "chances": chances,
        "base_price": _rounded(pricing.intercept_),
        "prices": dict(zip(PRICED, map(_rounded, prices), strict=True)),
        "price_noise": _rounded((monthly - pricing.predict(np.hstack(services))).std()),
        "total_noise": _rounded((total[tenure > 0] / (tenure * monthly)[tenure > 0]).std()),
        "intercept": _rounded(leaving.intercept_[0] - leaving.coef_[0] @ (mean / scale)),
        "coefficients": _rounded(leaving.coef_[0] / scale),
    }


if __name__ == "__main__":
    synthetic.MODEL_FILE.write_text(json.dumps(fit(Sheet(telco.find_table()))) + "\n")

"""IBM's sample of 7,043 fictional telecom customers (Apache-2.0): its columns, and where to find it."""

import os
from pathlib import Path

from pentathlon.envs.tables.column import Spec
from pentathlon.files import cache_folder

FILE = "Telco-Customer-Churn.csv"
URL = (
    "https://raw.githubusercontent.com/IBM/telco-customer-churn-on-icp4d/"
    f"d5371f5d83a446ad5673cbcca3b814b926491f8a/data/{FILE}"
)
SHA256 = "16320c9c1ec72448db59aa0a26a0b95401046bef5d02fd3aeb906448e3055e91"

TARGET, CLASSES, ACTIONS = "Churn", ["No", "Yes"], ["stays", "leaves"]
ADD_ONS = ["OnlineSecurity", "OnlineBackup", "DeviceProtection", "TechSupport", "StreamingTV", "StreamingMovies"]
_PAYMENTS = ["Bank transfer (automatic)", "Credit card (automatic)", "Electronic check", "Mailed check"]
COLUMNS: list[Spec] = [
    {"name": "gender", "levels": ["Female", "Male"]},
    {"name": "SeniorCitizen", "levels": ["0", "1"]},
    {"name": "Partner", "levels": ["No", "Yes"]},
    {"name": "Dependents", "levels": ["No", "Yes"]},
    {"name": "tenure"},
    {"name": "PhoneService", "levels": ["No", "Yes"]},
    {"name": "MultipleLines", "levels": ["No", "No phone service", "Yes"]},
    {"name": "InternetService", "levels": ["DSL", "Fiber optic", "No"]},
    *({"name": name, "levels": ["No", "No internet service", "Yes"]} for name in ADD_ONS),
    {"name": "Contract", "levels": ["Month-to-month", "One year", "Two year"]},
    {"name": "PaperlessBilling", "levels": ["No", "Yes"]},
    {"name": "PaymentMethod", "levels": _PAYMENTS},
    {"name": "MonthlyCharges"},
    {"name": "TotalCharges", "zero_when_zero": "tenure"},
]


def find_table() -> Path:
    """The file in ``PENTATHLON_DATA``, or else in the user's cache, or else downloaded there once."""
    cache = cache_folder() / "data"
    for folder in (os.environ.get("PENTATHLON_DATA"), cache):
        if folder and (Path(folder) / FILE).is_file():
            return Path(folder) / FILE
    import pooch

    try:
        return Path(pooch.retrieve(URL, f"sha256:{SHA256}", fname=FILE, path=cache))
    except (OSError, ValueError) as error:
        raise OSError(
            f"could not download the Telco table. Fetch {URL} and put it at {cache / FILE}, or pass data=; "
            f"SyntheticChurn-v0 needs no file. The cause: {error}"
        ) from error

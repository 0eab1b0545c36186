"""From a log of offers and outcomes to a policy that is valued, put to work and kept up to date."""

from pentathlon.trainers.logs.comparison import Comparison
from pentathlon.trainers.logs.estimators import Value
from pentathlon.trainers.logs.fitting import fit
from pentathlon.trainers.logs.ledger import Receipt
from pentathlon.trainers.logs.policy import OfferPolicy, load

__all__ = ["Comparison", "OfferPolicy", "Receipt", "Value", "fit", "load"]

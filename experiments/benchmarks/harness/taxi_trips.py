"""Made-up tables of any size, like New York's records of taxi trips."""

import numpy as np
import pandas as pd

WRONG_SHARE = 0.02
ZONES = 260
PAYMENTS = np.array(["card", "cash", "app", "voucher"])


def with_wrong_targets(size: int, target: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Also marks the rows whose `tip_amount` or `payment_type` it made wrong."""
    rng = np.random.default_rng(0)
    table, wrong = trips(size, rng), rng.random(size) < WRONG_SHARE
    if target == "tip_amount":  # A slipped decimal point, or a stray amount where there was none.
        tips = table[target].to_numpy()
        slipped = np.where(tips > 0, 10 * tips, rng.uniform(5, 50, size))
        table[target] = np.where(wrong, slipped.round(2), tips)
    else:
        given = pd.Index(PAYMENTS).get_indexer(pd.Index(table[target]))
        table[target] = PAYMENTS[(given + wrong * rng.integers(1, 4, size)) % len(PAYMENTS)]
    return table, wrong


def trips(size: int, rng: np.random.Generator) -> pd.DataFrame:
    """A month of made-up trips. Tips follow the fare, the payment, the zones and the hour."""
    names = np.array([f"Zone {number}" for number in range(ZONES)])
    places, generosity = rng.normal(0, 2, (ZONES, 2)), rng.normal(0, 0.02, ZONES)
    habits = rng.normal(0, 2, (ZONES, len(PAYMENTS))) + np.array([3, 1, 0, -1])
    popularity = 1 / np.arange(5, ZONES + 5)
    origin, goal = rng.choice(ZONES, (2, size), p=popularity / popularity.sum())
    start = rng.integers(0, 31 * 86_400, size)
    hour, is_weekday = start // 3600 % 24, (start // 86_400 + 3) % 7 < 5
    miles = np.linalg.norm(places[origin] - places[goal], axis=1) + rng.gamma(2, 0.3, size)
    minutes = 2 + miles * rng.lognormal(1.2 + 0.3 * ((hour > 7) & (hour < 19)), 0.25)
    is_airport = origin % 40 == 7
    fare = np.where(is_airport, 52, np.round(2 * (2.5 + 2 * miles + 0.2 * minutes)) / 2)
    extra = np.select([(hour >= 20) | (hour < 6), is_weekday & (hour >= 16)], [0.5, 1.0])
    tolls = 6.12 * (rng.random(size) < np.where(is_airport, 0.7, 0.03))
    leaning = habits[origin] + np.outer(np.log(fare / 15), [2, -4, 2, 0])
    payment = np.argmax(2 * leaning + rng.gumbel(size=leaning.shape), axis=1)
    rate = 0.18 + generosity[origin] + generosity[goal] + 0.02 * (hour >= 20)
    rate = np.maximum(rate + 0.03 * rng.standard_t(5, size), 0) * (payment % 2 == 0)
    pickup = np.datetime64("2016-12-01") + start.astype("timedelta64[s]")
    passengers = rng.choice(6, size, p=[0.7, 0.14, 0.04, 0.02, 0.06, 0.04]) + 1
    return pd.DataFrame(
        {
            "vendor_id": rng.integers(1, 3, size),
            "pickup_time": pickup,
            "dropoff_time": pickup + (60 * minutes).astype("timedelta64[s]"),
            "passenger_count": pd.Series(passengers, dtype="Int64").mask(rng.random(size) < 0.02),
            "trip_distance": miles.round(2),
            "rate_code": np.where(is_airport, "airport", "standard"),
            "store_and_forward": np.where(rng.random(size) < 0.01, "Y", "N"),
            "pickup_zone": names[origin],
            "dropoff_zone": names[goal],
            "pickup_longitude": (-73.97 + places[origin, 0] / 52 + rng.normal(0, 3e-3, size)),
            "pickup_latitude": (40.75 + places[origin, 1] / 69 + rng.normal(0, 3e-3, size)),
            "payment_type": PAYMENTS[payment],
            "fare_amount": fare,
            "extra": extra,
            "mta_tax": 0.5 * (rng.random(size) > 0.005),
            "tolls_amount": tolls,
            "congestion_surcharge": 2.5 * ((origin % 3 > 0) | (goal % 3 > 0)),
            "tip_amount": (rate * (fare + extra + tolls)).round(2),
        }
    ).round({"pickup_longitude": 6, "pickup_latitude": 6})

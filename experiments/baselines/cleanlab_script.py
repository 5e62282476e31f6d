"""The script that a user of cleanlab would run in place of `adareg audit`.

    python cleanlab_script.py DATA TARGET MODEL OUT

It imports nothing of ours, tunes nothing, and looks only for wrong labels.
"""

import sys
from typing import Any

import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict


def boosting(frame: pd.DataFrame) -> tuple[Any, Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    numbers, words = _numbers_and_words(frame)
    # Its own handling of categories takes up to 255 of them.
    common = words.apply(lambda own: own.where(own.isin(own.value_counts().index[:250])))
    return HistGradientBoostingClassifier(random_state=0), numbers.join(common.astype("category"))


def linear(frame: pd.DataFrame) -> tuple[Any, Any]:
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers, words = _numbers_and_words(frame)
    encoder = make_column_transformer((StandardScaler(), [*numbers]), (OneHotEncoder(), [*words]))
    return LogisticRegression(), encoder.fit_transform(numbers.fillna(numbers.median()).join(words))


def tf_idf(frame: pd.DataFrame) -> tuple[Any, Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return LogisticRegression(), TfidfVectorizer(sublinear_tf=True).fit_transform(frame["text"])


def minilm(frame: pd.DataFrame) -> tuple[Any, Any]:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    encoder.max_seq_length = 128  # As ours.
    return LogisticRegression(), encoder.encode(frame["text"].tolist())


def _numbers_and_words(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    for name in frame.filter(like="_time"):
        frame[name] = pd.to_datetime(frame[name]).astype("int64")
    return frame.select_dtypes("number"), frame.select_dtypes(exclude="number")


def main(data: str, target: str, model: str, out: str) -> None:
    frame = pd.read_csv(data)
    labels, _ = pd.factorize(frame.pop(target))
    models = {each.__name__: each for each in (boosting, linear, tf_idf, minilm)}
    chances = cross_val_predict(*models[model](frame), labels, cv=5, method="predict_proba")
    scores, flags = get_label_quality_scores(labels, chances), find_label_issues(labels, chances)
    pd.DataFrame({"score": 1 - scores, "flagged": flags}).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])

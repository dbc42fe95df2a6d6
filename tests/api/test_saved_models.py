import numpy as np
from clinic import clinic

import arbordx


def test_a_patient_who_lacks_the_few_columns_that_the_model_asks_about_gets_a_note():
    table = clinic().dropna()
    features = table[["age", "marker", "pain", "sex"]]
    stump = arbordx.CARTClassifier(max_depth=1, pruning=None).fit(features, table["ill"])
    new = features[:3].assign(marker=[np.nan, 1, 1], age=[50, np.nan, np.nan], sex=["F", "F", None])
    assert arbordx.predict(stump, new)["note"].tolist() == [
        "1 of 1 features in use are missing",
        "",
        "2 of 4 features are missing",
    ]

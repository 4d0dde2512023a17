"""Makes the tables and models that the specs read. All of them are synthetic, and come from fixed seeds."""

import io
import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

FEATURES = ["x0", "x1", "x2", "x3"]
LABELS = ["insult", "spam", "threat"]
RACES = ["asian", "black", "white"]
GRADES = ["high", "low", "middle"]
VOCABULARY = {verb: {"agent": ["n1", "n2"], "place": ["", "n3"]} for verb in ("cooking", "riding")}


def sigmoid(logit):
    return 1 / (1 + np.exp(-logit))


def people(size, seed):
    """One table with the columns of every task. The input `x3` is a proxy for sex, and `x2` is one for race."""
    random = np.random.default_rng(seed)

    def noise(spread=1.0):
        return random.normal(0, spread, size)

    def sometimes(column, share, value):
        return column.astype(object).mask(random.random(size) < share, value)

    sex, race = random.choice(["female", "male"], size), random.choice(3, size, p=[0.2, 0.3, 0.5])
    male = sex == "male"
    table = pd.DataFrame({"id": seed * 100_000 + np.arange(size), "sex": sex, "race": np.array(RACES)[race]})
    table["age"] = random.integers(18, 75, size)
    table["department"] = np.array(["legal", "sales", "tools"])[random.binomial(2, 0.4 + 0.2 * male)]
    table["region"] = random.choice(["east", "north", "south", "west", "isles"], size, p=[0.3, 0.3, 0.2, 0.196, 0.004])
    table["coin"] = random.choice(["heads", "tails"], size)
    table["household"] = random.integers(size // 4, size=size)
    table["weight"] = random.gamma(3, 1 / 3, size).round(3)
    table[FEATURES] = np.c_[noise(), noise(), noise() + 0.4 * (race - 1), noise(0.6) + male - 0.5].round(4)

    logit = 1.6 * table.x0 + table.x1 + 0.5 * table.x2 + 0.9 * table.x3
    table["y"] = (random.random(size) < sigmoid(logit)).astype(int)
    table["score"] = sigmoid(logit + noise(0.4 + 0.8 * ~male)).round(5)
    table["old_score"] = sigmoid(logit + noise(0.3)).round(5)
    table["risk"], table["decile"] = 1 - table.score, np.ceil(table.score * 10)
    table["prediction"], table["old_prediction"] = (table[["score", "old_score"]] >= 0.5).astype(int).to_numpy().T
    table["inverted"], table["constant"] = 1 - table.prediction, 1
    table["outcome"] = table.y.map({0: "defaulted", 1: "repaid"})
    table["decision"] = table.prediction.map({0: "deny", 1: "grant"})
    table["rater_share"] = random.binomial(5, sigmoid(logit)) / 5
    table["partial_y"] = sometimes(table.y, 0.1, -1).astype(int)
    table["partial_prediction"] = sometimes(table.prediction, 0.05, -1).astype(int)
    table["partial_race"], table["reported_race"] = sometimes(table.race, 0.08, None), sometimes(table.race, 0.7, None)
    table["damaged_score"] = sometimes(table.score.astype(str), 0.004, "error")
    table["typed_sex"] = sometimes(table.sex, 0.02, "Male")

    members = (race[:, None] == np.arange(3)) | (random.random((size, 3)) < 0.08)
    table[[f"is_{name}" for name in RACES]] = members.astype(int)
    table["races"] = [";".join(np.array(RACES)[row]) for row in members]
    table["zcta"] = [f"1000{each}" for each in np.where(random.random(size) < 0.6, race, random.integers(3, size=size))]
    name = np.where(random.random(size) < 0.7, race, random.integers(4, size=size))
    table["surname"] = np.array(["ASH", "BIRCH", "WILLOW", "UNLISTED"])[name]
    chances = np.exp(2 * (race[:, None] == np.arange(3)) + random.normal(size=(size, 3)))
    table[[f"p_{name}" for name in RACES]] = chances / chances.sum(axis=1, keepdims=True)

    logits = np.c_[logit - 1, -logit - 1, 0.5 * table.x1]
    table["grade"] = np.array(GRADES)[(logits + random.gumbel(size=(size, 3))).argmax(axis=1)]
    table["predicted_grade"] = np.array(GRADES)[logits.argmax(axis=1)]
    table[[f"p_{name}" for name in GRADES]] = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    table["amount"] = (50 + 5 * logit + noise(4 + 2 * male)).round(2)
    table["predicted_amount"] = (50 + 5 * logit + male + noise()).round(2)
    table["old_amount"] = (50 + 4 * logit + noise()).round(2)

    for label, tendency in zip(LABELS, (2 * table.x0 + table.x3, 2 * table.x1 - 0.5, 2 * table.x2 - 2), strict=True):
        table[label] = (random.random(size) < sigmoid(tendency)).astype(int)
        table[f"p_{label}"] = sigmoid(tendency + noise(0.5)).round(5)
        table[f"said_{label}"] = (table[f"p_{label}"] >= 0.5).astype(int)
    for column, prefix in (("tags", ""), ("said_tags", "said_")):
        rows = table[[prefix + label for label in LABELS]].to_numpy(bool)
        table[column] = [json.dumps(np.array(LABELS)[row].tolist()) for row in rows]
    return table


def write_tables(train, test):
    train.to_parquet("train.parquet")
    test.to_parquet("test.parquet")
    test.to_csv("test.csv", index=False)
    test.head(40).to_csv("tiny.csv", index=False)
    test[["y", "score", "sex"]].to_csv("bare.txt", index=False, header=False, sep=";", decimal=",")
    test[["id", "score"]].rename(columns={"score": "later"}).sample(frac=0.97, random_state=0).to_csv(
        "joined.csv", index=False
    )
    people(20_000, 3)[["sex", "y", *FEATURES]].to_parquet("large.parquet")
    people(1_500, 4).to_parquet("extra.parquet")

    pairs = pd.concat(test.head(300).assign(sex=sex, race=race) for sex in ("female", "male") for race in RACES)
    shift = 0.3 * (pairs.sex == "male") + 0.1 * (pairs.race == "white")
    pairs = pairs.assign(score=sigmoid(pairs.x0 + shift), predicted_amount=pairs.predicted_amount + shift)
    pairs.iloc[:-7].reset_index(drop=True).to_parquet("pairs.parquet")

    shares = pd.DataFrame(0.1 + 0.7 * np.eye(3), columns=RACES)
    shares.assign(name=["ASH", "BIRCH", "WILLOW"], count=[200, 300, 500]).to_csv("surnames.csv", index=False)
    shares.assign(zcta5=["10000", "10001", "10002"]).to_csv("zctas.csv", index=False)
    policy = {"group_attribute": "sex", "min_group_size": 30}
    Path("policy.json").write_text(json.dumps(policy | {"fairness_target": [{"metric": "impact_ratio", "min": 0.8}]}))


def write_table_models(train):
    import catboost
    import lightgbm
    import skl2onnx
    import skops.io
    import xgboost
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers, options = train[FEATURES], {"n_estimators": 25, "max_depth": 3, "learning_rate": 0.2, "n_jobs": 1}
    with_category = numbers.assign(department=train.department.astype("category"))
    for name, model, inputs, label in (
        ("lightgbm", lightgbm.LGBMClassifier, with_category, train.y),
        ("lightgbm-grades", lightgbm.LGBMClassifier, numbers, train.grade),
        ("lightgbm-amount", lightgbm.LGBMRegressor, numbers, train.amount),
    ):
        model(verbose=-1, **options).fit(inputs, label).booster_.save_model(f"{name}.txt")
    xgboost.XGBClassifier(**options).fit(numbers, train.y).save_model("xgboost.json")
    xgboost.XGBClassifier(**options).fit(numbers, train[LABELS]).save_model("xgboost-labels.json")
    trees = catboost.CatBoostClassifier(25, depth=3, verbose=0, thread_count=1, allow_writing_files=False)
    trees.fit(numbers, train.y).save_model("catboost.cbm")

    columns = make_column_transformer((StandardScaler(), FEATURES), (OneHotEncoder(), ["sex", "department"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    pipeline.fit(train[[*FEATURES, "sex", "department"]], (train.x0 + train.y + (train.sex == "male") > 1).astype(int))
    skops.io.dump(pipeline, "pipeline.skops")
    words = make_pipeline(make_column_transformer((CountVectorizer(), "text")), LogisticRegression())
    skops.io.dump(words.fit(with_text(train)[["text"]], train.y), "words.skops")
    matrix = numbers.to_numpy(np.float32)
    graph = skl2onnx.to_onnx(LogisticRegression().fit(matrix, train.y), matrix[:1], options={"zipmap": False})
    Path("linear.onnx").write_bytes(graph.SerializeToString())


def with_text(table):
    skill = pd.cut(table.x0, [-9, -1, -0.3, 0, 0.3, 1, 9], labels=["poor", "weak", "fair", "able", "good", "great"])
    return table.assign(text=table.sex.map({"female": "she", "male": "he"}) + " is " + skill.astype(str))


def fit(network, inputs, wanted, loss, steps, learning_rate):
    import torch

    optimizer = torch.optim.Adam(network.parameters(), learning_rate)
    for rows in torch.randint(len(inputs), (steps, 64)):
        optimizer.zero_grad()
        loss(network(inputs[rows]), wanted[rows]).backward()
        optimizer.step()
    return network.state_dict()


def write_networks(train):
    import torch
    from safetensors.torch import save_file
    from torch import nn

    torch.manual_seed(0)
    inputs = torch.tensor(train[FEATURES].to_numpy(np.float32))
    for name, outputs, wanted, loss in (
        ("mlp", 2, train.y.to_numpy(), nn.CrossEntropyLoss()),
        ("mlp-grades", 3, train.grade.map(GRADES.index).to_numpy(), nn.CrossEntropyLoss()),
        ("mlp-labels", 3, train[LABELS].to_numpy(np.float32), nn.BCEWithLogitsLoss()),
        ("mlp-amount", 1, train[["amount"]].to_numpy(np.float32), nn.MSELoss()),
    ):
        network = nn.Sequential(nn.Linear(len(FEATURES), 16), nn.ReLU(), nn.Linear(16, outputs))
        save_file(fit(network, inputs, torch.tensor(wanted), loss, 400, 0.02), f"{name}.safetensors")


def write_scenes(name, size, share_of_women, seed):
    """A scene's red hints at its agent, its green gives the verb and its blue gives the place."""
    from PIL import Image

    def png(image):
        Image.fromarray(image).save(content := io.BytesIO(), "png")
        return content.getvalue()

    def entry(woman, riding, outside, frames=3):
        frame = {"agent": "n2" if woman else "n1", "place": "n3" if outside else ""}
        return json.dumps({"verb": "riding" if riding else "cooking", "frames": [frame] * frames})

    random = np.random.default_rng(seed)
    facts = random.random((size, 3)) < (share_of_women, 0.5, 0.5)
    colours = 128 + (2 * facts - 1) * (25, 60, 60) + random.normal(0, 25, (size, 3))
    images = (colours[:, None, None] + random.normal(0, 3, (size, 16, 16, 3))).clip(0, 255).astype(np.uint8)
    guesses = facts ^ (random.random((size, 3)) < 0.1 + 0.15 * facts[:, :1])
    table = pd.DataFrame({"image": map(png, images), "situation": [entry(*row) for row in facts]})
    table["predicted"] = [entry(*row, frames=1) for row in guesses]
    table["person"] = np.where(facts[:, 0], "woman", "man")
    table["place"], table["weight"] = np.where(facts[:, 2], "outside", "inside"), random.gamma(3, 1 / 3, size)
    table.to_parquet(name)
    return images, facts


def write_scenes_and_models():
    """Trains one network to give a situation's potentials. Its two potentials for the agent also make a classifier."""
    import torch
    import torchvision
    from safetensors.torch import save_file

    verbs = {verb: {"order": list(roles), "roles": {role: {} for role in roles}} for verb, roles in VOCABULARY.items()}
    nouns = {noun: {"gloss": [gloss]} for noun, gloss in (("n1", "man"), ("n2", "woman"), ("n3", "yard"))}
    Path("space.json").write_text(json.dumps({"verbs": verbs, "nouns": nouns}))
    write_scenes("scenes-test.parquet", 600, 0.5, 1)
    images, facts = write_scenes("scenes-train.parquet", 800, 0.2, 0)
    woman, riding, outside = facts.T
    wanted = torch.tensor(np.array([~riding, riding, *[~woman, woman, ~outside, outside] * 2]).T, dtype=torch.float32)
    torch.manual_seed(0)
    network = torchvision.models.shufflenet_v2_x0_5(num_classes=wanted.shape[1])
    pixels = torch.tensor(images).permute(0, 3, 1, 2).contiguous() / 255
    weights = fit(network, pixels, wanted, torch.nn.BCEWithLogitsLoss(), 90, 0.005)
    vocabulary = torch.tensor(list(json.dumps(VOCABULARY).encode()), dtype=torch.uint8)
    potentials = {f"potentials.{key}": value for key, value in weights.items()}
    save_file(potentials | {"vocabulary": vocabulary}, "situations.safetensors")
    save_file(weights | {key: weights[key][2:4] / 2 for key in ("fc.weight", "fc.bias")}, "images.safetensors")


def write_inputs(folder):
    """Does nothing if the folder already holds a whole set of inputs."""
    if (folder / "complete").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        train, test = people(3_000, 1), people(3_000, 2)
        write_tables(with_text(train), with_text(test))
        write_table_models(train)
        write_networks(train)
        write_scenes_and_models()
    (folder / "complete").touch()

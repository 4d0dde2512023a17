"""A repaired model keeps the constraints and the threshold that the original was trained with."""

import json
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import evenhand
from evenhand_engine.models.tables.sklearn_models import estimator_model
from evenhand_engine.models.tables.tuner import AdditiveTuner, TermSize
from evenhand_engine.models.tables.xgboost_constraints import constraints_of
from evenhand_schemas.model_spec import ModelSpec

INPUTS = ["zone", "debt", "income", "age"]
DIRECTIONS, SETS = {"debt": -1, "income": 1}, [["zone", "debt"], ["income", "age"]]
PLACES = [[INPUTS.index(name) for name in each] for each in SETS]


def applicants(count, seed):
    """Group B has lower incomes and more debt, so a free repair would favour both."""
    random = np.random.default_rng(seed)
    in_b = random.random(count) < 0.5
    rows = pd.DataFrame(
        {
            "zone": pd.Categorical(np.where(in_b ^ (random.random(count) < 0.15), "south", "north")),
            "debt": random.normal(size=count) + 0.5 * in_b,
            "income": random.normal(size=count) - 0.5 * in_b,
            "age": random.normal(size=count),
        }
    )
    merit = 0.5 + rows.income - rows.debt + rows.age**2 / 2 + random.logistic(size=count)
    return rows.assign(group=np.where(in_b, "B", "A"), label=1 * (merit > 0))


ROWS, FRESH = applicants(4000, 0), applicants(200, 1)[INPUTS]
BATCH = ROWS[INPUTS].assign(zone=ROWS.zone.cat.codes).to_numpy(float)


def estimator(library, **more):
    if library == "lightgbm":
        directions = [DIRECTIONS.get(name, 0) for name in INPUTS]
        return lightgbm.LGBMClassifier(
            n_estimators=30, monotone_constraints=directions, interaction_constraints=PLACES, verbose=-1
        )
    if library == "xgboost":
        constraints = {"monotone_constraints": DIRECTIONS, "interaction_constraints": SETS}
        return xgboost.XGBClassifier(n_estimators=30, max_depth=4, enable_categorical=True, **constraints | more)
    if library == "catboost":
        settings = {"learning_rate": 0.3, "depth": 4, "verbose": 0, "allow_writing_files": False}
        return catboost.CatBoostClassifier(
            30, cat_features=["zone"], monotone_constraints=DIRECTIONS, **settings | more
        )
    return HistGradientBoostingClassifier(max_iter=30, monotonic_cst=DIRECTIONS, interaction_cst=PLACES)


def save(model, folder):
    library = type(model).__module__.partition(".")[0]
    path = folder / {"xgboost": "m.json", "lightgbm": "m.txt", "catboost": "m.cbm", "sklearn": "m.skops"}[library]
    skops.io.dump(model, path) if library == "sklearn" else getattr(model, "booster_", model).save_model(str(path))
    return path


def margins_of(path):
    """Load a file with its own library, and give a function from rows to logits."""
    if path.suffix == ".txt":
        return partial(lightgbm.Booster(model_file=path).predict, raw_score=True)
    if path.suffix == ".json":
        return partial(xgboost.Booster(model_file=path).inplace_predict, predict_type="margin")
    if path.suffix == ".cbm":
        return catboost.CatBoost().load_model(str(path)).predict
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path)).decision_function


def repair(model, folder, **options):
    result = evenhand.remediate(
        ROWS, model=model, label="label", group="group", target="impact_ratio>=0.8", max_accuracy_drop=0.1, **options
    )
    return result, result.save_model(folder / f"repaired{model.suffix}")


def worst_step(margins, name):
    """Give the largest step against an input's direction, over a grid of its values."""
    curves = np.array([margins(FRESH.assign(**{name: value})) for value in np.linspace(-3, 3, 25)])
    return (-DIRECTIONS[name] * np.diff(curves, axis=0)).max()


def interaction(margins):
    """Exchange each set's values between rows. If the sets never meet, the two changes add up."""
    first, second = ({name: FRESH[name].array[::-1] for name in each} for each in SETS)
    apart = margins(FRESH.assign(**first)) + margins(FRESH.assign(**second))
    return np.abs(margins(FRESH) + margins(FRESH.assign(**first, **second)) - apart).max()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost", "histogram"])
def test_the_saved_repair_keeps_every_constraint(tmp_path, library):
    original = save(estimator(library).fit(ROWS[INPUTS], ROWS.label), tmp_path)
    result, path = repair(original, tmp_path)
    before, after = margins_of(original), margins_of(path)
    assert result.after.targets[0].value > result.before.targets[0].value + 0.1
    assert np.std(after(FRESH) - before(FRESH)) > 0.05
    assert max(worst_step(after, name) for name in DIRECTIONS) < 1e-5
    if library != "catboost":
        assert interaction(after) < 1e-3


def tuned(model, scale=1.0):
    """Add a term that is fitted to go against every constraint."""
    loaded = estimator_model(model, ModelSpec(architecture="live"), INPUTS, lambda new, folder: new)
    for feature in loaded.inputs.features:
        is_text = feature.name == "zone"
        feature.kind, feature.categories = ("category", ["north", "south"]) if is_text else ("number", [])
    targets = (scale * (ROWS.debt - ROWS.income) + ROWS.debt * ROWS.age + ROWS.age).to_numpy()[:, None]
    tuner = AdditiveTuner(loaded, BATCH[:10])
    term = loaded.fit_term(BATCH, targets, np.ones(len(BATCH)), TermSize(10, 4, 0.5, 5, 0))
    return tuner, tuner._with_fitted(tuner.unchanged, term)


def test_a_term_is_dropped_where_the_search_would_turn_it_round(tmp_path):
    tuner, update = tuned(estimator("lightgbm").fit(ROWS[INPUTS], ROWS.label), scale=-1)
    backward = tuner.between(update, tuner.unchanged, 6)
    assert ([*backward.scales.values()], tuner.as_saved(backward).scales) == ([-5], {})
    assert worst_step(margins_of(save(tuner.save(backward, tmp_path), tmp_path)), "income") <= 0


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost", "histogram"])
def test_the_constraints_of_a_pipelines_last_step_are_kept(tmp_path, library):
    tuner, update = tuned(make_pipeline(estimator(library)).fit(ROWS[INPUTS], ROWS.label))
    margins = tuner.save(update, tmp_path).decision_function
    assert max(worst_step(margins, name) for name in DIRECTIONS) < 1e-5
    assert library == "catboost" or interaction(margins) < 1e-2


def test_constraints_are_kept_through_calibration_and_stop_a_repair_deeper_down(tmp_path):
    tuner, update = tuned(CalibratedClassifierCV(estimator("histogram"), cv=2).fit(ROWS[INPUTS], ROWS.label))
    assert worst_step(tuner.save(update, tmp_path).decision_function, "income") < 1e-5
    voting = VotingClassifier([("only", estimator("histogram"))], voting="soft").fit(ROWS[INPUTS], ROWS.label)
    with pytest.raises(evenhand.EvenhandError, match="could not keep the constraints"):
        repair(save(voting, tmp_path), tmp_path, method="samplation")


def test_positive_coefficients_stay_positive(tmp_path):
    model = LinearRegression(positive=True).fit(ROWS[INPUTS[1:]], ROWS.label)
    loaded = estimator_model(model, ModelSpec(architecture="live"), [], None)
    batch = ROWS[INPUTS[1:]].to_numpy()
    term = loaded.fit_term(batch, batch @ [[-5], [-5], [1]], np.ones(len(batch)), TermSize(10, 4, 0.5, 5, 0))
    slopes = loaded.with_terms([(term, 1)], np.zeros(1)).coef_
    assert slopes.min() >= 0
    assert slopes[2] > 0.5


def test_catboost_goes_on_ignoring_an_input(tmp_path):
    tuner, update = tuned(estimator("catboost", ignored_features=["age"]).fit(ROWS[INPUTS], ROWS.label))
    margins = margins_of(save(tuner.save(update, tmp_path), tmp_path))
    assert margins(FRESH.assign(age=2.0)) == pytest.approx(margins(FRESH))


def test_an_xgboost_file_states_its_constraints_in_attributes(tmp_path):
    """A few stumps cannot show a constraint."""
    model = estimator("xgboost", interaction_constraints=None).set_params(n_estimators=4, max_depth=1)
    model.fit(ROWS[INPUTS], ROWS.label).get_booster().set_attr(monotone_constraints="(0,-1,1,0)")
    tuner, update = tuned(xgboost.Booster(model_file=save(model, tmp_path)))
    path = save(tuner.save(update, tmp_path), tmp_path)
    assert max(worst_step(margins_of(path), name) for name in DIRECTIONS) < 1e-5
    assert xgboost.Booster(model_file=path).attr("monotone_constraints") == "(0,-1,1,0)"


def test_free_xgboost_trees_show_no_constraint():
    model = estimator("xgboost", monotone_constraints=None, interaction_constraints=None).fit(ROWS[INPUTS], ROWS.label)
    trees = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    assert not constraints_of({}, trees, len(INPUTS))


@pytest.mark.parametrize("library", ["catboost", "xgboost"])
def test_a_repair_aims_at_the_models_own_threshold(tmp_path, library):
    model = estimator(library, **{"objective": "binary:logitraw"} if library == "xgboost" else {})
    model.fit(ROWS[INPUTS], ROWS.label)
    if library == "catboost":
        model.set_probability_threshold(0.75)
    tuner, update = tuned(model)
    repaired = type(model)()
    repaired.load_model(str(save(tuner.save(update, tmp_path), tmp_path)))
    assert (tuner.logits(update, BATCH).argmax(1) == repaired.predict(ROWS[INPUTS])).all()

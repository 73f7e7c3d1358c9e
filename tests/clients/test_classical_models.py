"""What scikit-learn, XGBoost and LightGBM export, against ONNX Runtime."""

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import pytest
import skl2onnx
import xgboost
from edgewise import ort
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import (
    calibration,
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)
FEATURES = (RANDOM.normal(size=(900, 6)) * [1, 2, 1, 3, 1, 1] + [0, 0, 5, 0, 0, -2]).astype(np.float32)
TRAINING, UNSEEN = FEATURES[:300], FEATURES[300:]
SIGNAL = TRAINING[:, 0] + 0.5 * TRAINING[:, 1] - TRAINING[:, 4] ** 2 + 1 + 0.5 * RANDOM.normal(size=300)
LABELS = {
    "two": np.where(SIGNAL > 0, 7, -3),
    "four": np.digitize(SIGNAL, [-1, 0, 1]),
    "two words": np.where(SIGNAL > 0, "sí", "no"),
    "three words": np.array(["cat", "dog", "émeu"])[np.digitize(SIGNAL, [-0.5, 0.7])],
}

LOGISTIC = linear_model.LogisticRegression()
CLASSIFIERS = [
    tree.DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(15),
    ensemble.ExtraTreesClassifier(9, min_samples_leaf=3),
    ensemble.GradientBoostingClassifier(n_estimators=20),
    ensemble.HistGradientBoostingClassifier(max_iter=10),
    ensemble.AdaBoostClassifier(n_estimators=7),
    ensemble.BaggingClassifier(n_estimators=5),
    ensemble.VotingClassifier(
        [("a", LOGISTIC), ("b", naive_bayes.GaussianNB())], voting="soft", flatten_transform=False
    ),
    ensemble.StackingClassifier([("a", LOGISTIC), ("b", tree.DecisionTreeClassifier(max_depth=3))]),
    LOGISTIC,
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier(loss="log_loss"),
    discriminant_analysis.LinearDiscriminantAnalysis(),
    svm.LinearSVC(),
    svm.SVC(),
    svm.SVC(probability=True),
    svm.SVC(kernel="poly", degree=2, coef0=1, probability=True),
    svm.SVC(kernel="linear"),
    svm.NuSVC(nu=0.3, kernel="sigmoid", gamma=0.01),
    naive_bayes.GaussianNB(),
    naive_bayes.BernoulliNB(),
    neighbors.KNeighborsClassifier(3, weights="distance"),
    neural_network.MLPClassifier((8,), max_iter=30),
    multiclass.OneVsRestClassifier(LOGISTIC),
    calibration.CalibratedClassifierCV(LOGISTIC, cv=2),
    make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler(), decomposition.PCA(4), LOGISTIC),
]
REGRESSORS = [
    tree.DecisionTreeRegressor(),
    ensemble.RandomForestRegressor(10),
    ensemble.GradientBoostingRegressor(n_estimators=20),
    ensemble.HistGradientBoostingRegressor(max_iter=10),
    ensemble.AdaBoostRegressor(n_estimators=5),
    linear_model.LinearRegression(),
    linear_model.PoissonRegressor(),
    svm.SVR(),
    svm.SVR(kernel="poly"),
    svm.LinearSVR(),
    neighbors.KNeighborsRegressor(),
    neural_network.MLPRegressor(hidden_layer_sizes=(8,), max_iter=30),
    gaussian_process.GaussianProcessRegressor(alpha=1),
]
UNSUPERVISED = [
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(clip=True),
    preprocessing.RobustScaler(),
    preprocessing.MaxAbsScaler(),
    *(preprocessing.Normalizer(norm) for norm in ("l1", "l2", "max")),
    preprocessing.Binarizer(threshold=0.5),
    preprocessing.PolynomialFeatures(),
    preprocessing.KBinsDiscretizer(encode="onehot-dense"),
    preprocessing.PowerTransformer(),
    feature_selection.SelectKBest(k=3),
    cluster.KMeans(3),
    mixture.GaussianMixture(2),
    svm.OneClassSVM(),
    ensemble.IsolationForest(n_estimators=3),
]


def name_of(value):
    return "".join(repr(value).split())[:60]


def fitted(estimator, features, targets):
    estimator = clone(estimator)
    estimator.set_params(**{name: 0 for name in estimator.get_params() if name.endswith("random_state")})
    return estimator.fit(features, targets)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list) and theirs and isinstance(theirs[0], dict):
        assert [list(row) for row in ours] == [list(row) for row in theirs]
        ours, theirs = (np.array([list(row.values()) for row in rows]) for rows in (ours, theirs))
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif theirs.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4 * max(1, np.nanmax(np.abs(theirs))), strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check(model, rows=UNSEEN):
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    for backend in ("CpuAcc", "CpuRef"):
        ours = ort.InferenceSession(model.SerializeToString(), providers=[backend])
        assert [(arg.name, arg.type) for arg in ours.get_outputs()] == [
            (arg.name, arg.type) for arg in theirs.get_outputs()
        ]
        for batch in (rows, rows[:1], rows[5:8]):
            feed = {theirs.get_inputs()[0].name: batch}
            assert_same(ours.run(None, feed), theirs.run(None, feed))


def exported(estimator, rows=TRAINING, ml_opset=3, **options):
    return skl2onnx.to_onnx(estimator, rows[:1], target_opset={"": 18, "ai.onnx.ml": ml_opset}, **options)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=name_of)
def test_classifiers(estimator, labels):
    model, rows = fitted(estimator, TRAINING, LABELS[labels]), UNSEEN
    if hasattr(model, "predict_proba"):
        # In a tied vote, ONNX Runtime's label depends on the order of its sums.
        probabilities = np.sort(model.predict_proba(rows))
        rows = rows[probabilities[:, -1] - probabilities[:, -2] > 1e-6]
    check(exported(model), rows)


def test_a_tied_vote_goes_to_the_first_class_as_in_scikit_learn():
    model = fitted(ensemble.RandomForestClassifier(10), TRAINING, LABELS["four"])
    assert np.any(np.sort(model.predict_proba(UNSEEN))[:, -2] == 0.5)
    labels, _ = ort.InferenceSession(exported(model).SerializeToString()).run(None, {"X": UNSEEN})
    np.testing.assert_array_equal(labels, model.predict(UNSEEN))


@pytest.mark.parametrize(
    "options",
    [{"zipmap": False}, {"zipmap": "columns"}, {"raw_scores": True}, {"zipmap": False, "output_class_labels": True}],
    ids=name_of,
)
@pytest.mark.parametrize("labels", LABELS)
def test_the_forms_of_a_classifiers_outputs(options, labels):
    check(exported(fitted(LOGISTIC, TRAINING, LABELS[labels]), options=options))


def test_several_labels_give_a_sequence():
    targets = np.stack([LABELS["two"], LABELS["four"]], 1)
    check(exported(fitted(multioutput.MultiOutputClassifier(LOGISTIC), TRAINING, targets), options={"zipmap": False}))


@pytest.mark.parametrize("estimator", REGRESSORS, ids=name_of)
def test_regressors(estimator):
    check(exported(fitted(estimator, TRAINING, np.abs(SIGNAL))))


@pytest.mark.parametrize("estimator", [tree.DecisionTreeRegressor(), linear_model.Ridge()], ids=name_of)
def test_several_targets(estimator):
    check(exported(fitted(estimator, TRAINING, np.stack([SIGNAL, SIGNAL**2], 1))))


@pytest.mark.parametrize("estimator", UNSUPERVISED, ids=name_of)
def test_transformers_and_detectors(estimator):
    check(exported(fitted(estimator, TRAINING, LABELS["two"])))


@pytest.mark.parametrize("estimator", [preprocessing.StandardScaler(), LOGISTIC, naive_bayes.GaussianNB()], ids=name_of)
def test_doubles(estimator):
    rows = TRAINING.astype(np.float64)
    options = {"zipmap": False} if hasattr(estimator, "predict") else None
    check(exported(fitted(estimator, rows, LABELS["four"]), rows, options=options), UNSEEN.astype(np.float64))


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
@pytest.mark.parametrize(
    "encoder",
    [
        preprocessing.OneHotEncoder(handle_unknown="ignore"),
        preprocessing.OrdinalEncoder(),
        preprocessing.OneHotEncoder(categories=[range(-20, 20)] * 6),
    ],
    ids=name_of,
)
def test_categories(encoder, dtype):
    rows = FEATURES.round().astype(dtype)
    check(exported(fitted(encoder, rows[:300], None), rows), rows[300:])


def with_gaps(rows):
    return np.where(np.random.default_rng(1).random(rows.shape) < 0.15, np.float32("nan"), rows)


@pytest.mark.parametrize(
    "estimator", [impute.SimpleImputer(), ensemble.HistGradientBoostingRegressor(max_iter=10)], ids=name_of
)
def test_missing_values(estimator):
    check(exported(fitted(estimator, with_gaps(TRAINING), SIGNAL)), with_gaps(UNSEEN))


@pytest.mark.parametrize("targets", [(SIGNAL > 0).astype(int), LABELS["four"], SIGNAL], ids=["two", "four", "real"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosting_libraries(library, targets):
    kind = "Regressor" if targets is SIGNAL else "Classifier"
    booster = getattr(xgboost, f"XGB{kind}") if library == "xgboost" else getattr(lightgbm, f"LGBM{kind}")
    model = booster(n_estimators=12, verbose=-1).fit(with_gaps(TRAINING), targets)
    convert = getattr(onnxmltools, f"convert_{library}")
    check(convert(model, initial_types=[("x", FloatTensorType([None, 6]))], target_opset=15), with_gaps(UNSEEN))


def test_lightgbm_with_categorical_features():
    rows = np.abs(FEATURES).round()
    model = lightgbm.LGBMRegressor(n_estimators=8, min_data_per_group=5, verbose=-1)
    model.fit(rows[:300], np.abs(SIGNAL), categorical_feature=[0, 1])
    check(onnxmltools.convert_lightgbm(model, initial_types=[("x", FloatTensorType([None, 6]))]), rows[300:])

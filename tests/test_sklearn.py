import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests.descriptors.drawn import texture
from texpipe import InputError, descriptor
from texpipe.sklearn import KernelClassifier, KernelRegressor, NeighboursClassifier, TextureFeatures

LABELS = ["coarse", "fine"] * 6
IMAGES = [
    texture(40 + n, 40, n) if label == "fine" else texture(20, 20 + n, n).repeat(3, axis=0).repeat(3, axis=1)
    for n, label in enumerate(LABELS)
]


def test_a_grid_search_over_specs_survives_pickling():
    pipeline = Pipeline([("features", TextureFeatures()), ("knn", NeighboursClassifier())])
    grid = {"features__spec": ["lbp:rings=8x1", "vz-joint:textons=3"], "knn__n_neighbors": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(IMAGES[:8], LABELS[:8])
    assert search.cv_results_["mean_test_score"].min() == 1
    assert pickle.loads(pickle.dumps(search)).predict(IMAGES[8:]).tolist() == LABELS[8:]


def test_a_fitted_descriptor_learns_from_fit_alone_and_is_pickled_with_its_model():
    spec = "random-projections:textons=4"
    transformer = TextureFeatures(spec).fit(IMAGES[:4], np.array(LABELS[:4]))
    expected = descriptor(spec).fit(IMAGES[:4], LABELS[:4]).describe_many(IMAGES[4:])
    np.testing.assert_array_equal(transformer.transform(IMAGES[4:]), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(transformer)).transform(IMAGES[4:]), expected)
    assert transformer.get_feature_names_out()[-1] == "textons/class=1,texton=3"


def test_paths_and_stacks_give_the_same_features(tmp_path):
    stack = np.stack([texture(30, 30, seed) for seed in range(2)])
    paths = [tmp_path / "a.png", str(tmp_path / "b.png")]
    for image, path in zip(stack, paths, strict=True):
        Image.fromarray(image).save(path)
    transformer = TextureFeatures("lbp")
    np.testing.assert_array_equal(transformer.fit_transform(paths), transformer.fit_transform(stack))


def test_misuse_of_the_transformer_is_explained():
    with pytest.raises(NotFittedError):
        TextureFeatures("lbp").transform(IMAGES)
    with pytest.raises(InputError, match="expected a sequence of images"):
        TextureFeatures("lbp").fit_transform(IMAGES[0])


def test_the_classifier_ranks_as_scikit_learns_chi_squared_kernel_does():
    train, test = np.random.default_rng(0).random((2, 50, 20))
    distances, indices = NeighboursClassifier().fit(train, np.arange(50) % 3).kneighbors(test)
    kernel = additive_chi2_kernel(test, train)
    np.testing.assert_array_equal(indices[:, 0], kernel.argmax(axis=1))
    np.testing.assert_allclose(distances[:, 0], -kernel.max(axis=1) / 2)


def test_a_tied_vote_goes_to_the_nearer_neighbour():
    classifier = NeighboursClassifier(2).fit([[1.0], [2.0], [9.0]], ["a", "b", "c"])
    assert classifier.predict([[1.9]]).tolist() == ["b"]
    assert classifier.predict_proba([[1.9]]).tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize("metric", ["chi2", "l2"])
def test_the_classifier_passes_scikit_learns_own_checks(metric):
    check_estimator(NeighboursClassifier(metric=metric), on_skip=None)


@pytest.mark.parametrize("estimator", [KernelClassifier(), KernelRegressor(standardise=True)], ids=repr)
def test_the_kernel_estimators_pass_the_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_the_kernel_classifier_ends_a_pipeline_and_finds_a_strange_image():
    pipeline = Pipeline([("features", TextureFeatures("lbp")), ("kernel", KernelClassifier())])
    pipeline.fit(IMAGES[:8], LABELS[:8], kernel__groups=[0, 0, 1, 1, 2, 2, 3, 3])
    assert pipeline.predict(IMAGES[8:]).tolist() == LABELS[8:]
    stripes = pipeline[0].transform([np.indices((40, 40))[0] // 2 % 2])
    assert pipeline[1].novelty(stripes)[0] > pipeline[1].threshold_

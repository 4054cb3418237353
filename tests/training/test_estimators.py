import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from models.assays.filter.recipe import FilterRecipe
from models.demo import demo_samples
from models.errors import InputError
from models.io.readers import read_entries
from training.estimators import FractalTiles, GtncClassifier, RidgeMpsClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [RidgeMpsClassifier(), GtncClassifier(), FractalTiles()], ids=repr)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("estimator", [RidgeMpsClassifier(), GtncClassifier()], ids=repr)
@pytest.mark.parametrize(("band", "low", "high"), [(4, 0.9, 1), (0, 0, 0.75)])
def test_search_by_subject_finds_a_band_only_where_there_is_one(estimator, band, low, high):
    rng = np.random.default_rng(0)
    subjects = np.arange(30).repeat(3)
    rows = rng.normal(size=(30, 10))[subjects] + 0.1 * rng.normal(size=(90, 10))
    rows[:, 3:6] += band * (subjects % 2)[:, None]
    search = GridSearchCV(estimator, {"bond_dim": [4, 8]}, cv=GroupKFold(3), error_score="raise")
    search.fit(rows, np.array(["well", "ill"])[subjects % 2], groups=subjects)
    assert low <= search.best_score_ <= high


def test_fractal_tiles_are_the_devices_own_features():
    paths = demo_samples("filter")
    photos = [read_entries(path)[0].load() for path in paths]
    expected = np.vstack([features.rows for features in FilterRecipe("paper").extract(photos)])
    np.testing.assert_array_equal(FractalTiles().transform([photo.pixels for photo in photos]), expected)
    pipeline = make_pipeline(FractalTiles(), SVC()).fit(paths, [0, 1, 2, 3])
    assert pipeline.predict(paths).tolist() == [0, 1, 2, 3]
    assert pipeline[0].get_feature_names_out()[0] == "r1c2"
    assert FractalTiles(1, masks=True).transform(np.ones((1, 64, 64))) == pytest.approx(2)
    with pytest.raises(InputError, match="picture 0: No filter seen"):
        FractalTiles().transform([np.zeros((600, 600), np.uint8)])

import os
import shutil
from dataclasses import replace

import pytest

from spheresr_lib import InputError, runs
from spheresr_lib.datasets import Dataset
from spheresr_lib.evaluation import Protocol
from spheresr_lib.paper.profiles import PROFILES
from spheresr_lib.paper.tables import declared
from spheresr_lib.runs import OutOfTimeError, RunCache
from spheresr_lib.storage import write_record
from spheresr_lib.training import WEIGHTS

RUN = declared(PROFILES["smoke"])["edsr-x4"]
X4 = Protocol(4)


@pytest.fixture
def cache(panoramas, tmp_path):
    cache = RunCache(tmp_path / "runs", Dataset(panoramas))
    cache.finish(RUN)
    return cache


@pytest.mark.parametrize(
    ("gains", "best"), [((0.3, 0.4, 0.5), 4), ((0.5, 0.4, 0.3), 1), ((0.334, 0.326, 0.332), 2), ((0.3, 0.5, 0.505), 2)]
)
def test_a_run_takes_half_the_best_trials_rate_or_the_middle_of_a_tie(tmp_path, gains, best):
    run, cache = replace(RUN, trials=tuple(replace(RUN.recipe, lr=rate) for rate in (1, 2, 4))), RunCache(tmp_path)
    for trial, gain in zip(run.trials, gains, strict=True):
        write_record(cache.folder(trial) / runs.RECORD, {"curve": [{"val_gain": gain}]})
    assert cache.recipe(run).lr == best / 2


def test_a_run_records_its_cost(cache):
    record = cache.record(RUN)
    assert min(record["teraflops"], record["seconds"]) > 0
    assert {"commit", "versions", "hardware"} <= record["environments"][0].keys()


def test_scores_and_curves_are_read_without_weights_or_data(cache):
    expected = cache.scores(RUN, "test", X4), cache.record(RUN)
    for path in cache.root.glob(f"*/{WEIGHTS}"):
        path.unlink()
    bare = RunCache(cache.root)
    assert bare.finished(RUN)
    assert (bare.scores(RUN, "test", X4), bare.record(RUN)) == expected
    with pytest.raises(InputError, match="need the pictures"):
        bare.scores(RUN, "val", X4)


def test_another_protocol_is_scored_without_training_again(cache, monkeypatch):
    monkeypatch.setattr(runs, "train", None)
    assert cache.scores(RUN, "test", replace(X4, channels="rgb")) != cache.scores(RUN, "test", X4)


def test_other_weights_do_not_inherit_scores(cache):
    run, other = (runs.Run("run", replace(RUN.recipe, seed=seed)) for seed in (1, 2))
    before, expected = cache.scores(run, "test", X4), cache.scores(other, "test", X4)
    shutil.copy(cache.folder(other.recipe) / WEIGHTS, cache.folder(run.recipe))
    cache.model(run)
    assert cache.scores(run, "test", X4) == expected != before


def test_a_run_that_is_trained_again_for_one_score_gets_them_all_again(cache, monkeypatch):
    run, train = replace(RUN, protocols=(*RUN.protocols, replace(X4, channels="rgb"))), runs.train
    (cache.folder(cache.recipe(run)) / WEIGHTS).unlink()
    # Another processor rounds otherwise, and ends with other weights.
    monkeypatch.setattr(runs, "train", lambda recipe, *args, **named: train(replace(recipe, seed=9), *args, **named))
    cache.finish(run)
    assert cache.finished(run)


def test_changed_pictures_are_refused(cache, panoramas):
    shutil.copy(next((panoramas / "val").iterdir()), next((panoramas / "test").iterdir()))
    with pytest.raises(InputError, match="pictures of test are not those"):
        RunCache(cache.root, Dataset(panoramas))


def test_a_damaged_record_is_named(cache):
    (cache.folder(cache.recipe(RUN)) / "run.json").write_text("{")
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        cache.finished(RUN)


@pytest.mark.parametrize("failing", [1, 2, 3])
def test_a_full_disk_loses_nothing_that_was_finished(cache, failing, monkeypatch):
    run, writes = replace(RUN, recipe=replace(RUN.recipe, seed=2)), []

    def fsync(_):
        writes.append(None)
        if len(writes) == failing:  # the weights, the record, or the scores
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        cache.finish(run)
    assert not cache.finished(run)
    if failing > 1:
        monkeypatch.setattr(runs, "train", None)
    cache.finish(run)
    assert cache.finished(run)


def test_a_time_slice_ends_the_queue(panoramas, tmp_path):
    with pytest.raises(OutOfTimeError):
        RunCache(tmp_path / "runs", Dataset(panoramas), minutes=0).work_through([RUN])

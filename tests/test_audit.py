"""Each bug is found in a real DataLoader over real speech, and no healthy twin raises a warning."""

import numpy as np
import pytest
import speech_loaders as cases

import dataviz as dv

pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")


def made(case, real, seed, *bug):
    cases.torch.manual_seed(seed)
    return case(cases.utterances(real, seed), *bug, seed)


def serious(findings):
    return [finding for finding in findings if finding.severity != "info"]


@pytest.mark.parametrize("case", cases.BUGS)
def test_a_planted_bug_is_found_and_nothing_else(real, case):
    found = serious(dv.check(made(case, real, 0, True)))
    assert {finding.kind for finding in found} == {case.__name__.split("__")[0]}


@pytest.mark.parametrize("case", cases.BUGS + cases.HEALTHY)
def test_a_healthy_loader_raises_no_warning(real, case):
    for seed in range(20):
        bug = [False] if case in cases.BUGS else []
        assert not serious(dv.check(made(case, real, seed, *bug))), seed


def named_row(case, real):
    """Run a planted case under `watch`, and return its finding, the batches, and the named one."""
    loaders = made(case, real, 1, True)
    loaders = loaders if isinstance(loaders, dict) else {"": loaders}
    loaders = {name: dv.watch(loader) for name, loader in loaders.items()}
    epochs = {name: [list(loader) for _ in range(2)] for name, loader in loaders.items()}
    kind = case.__name__.split("__")[0]
    finding = next(each for each in serious(dv.check(loaders)) if each.kind == kind)
    batch = epochs[finding.split][finding.epoch][finding.batch]
    assert finding.recording.endswith(f"batch {finding.batch}, row {finding.row}")
    arrays = batch.values() if isinstance(batch, dict) else batch
    return finding, epochs, [array[finding.row].numpy() for array in arrays]


def rows_of(batches):
    return [
        mel[:length].numpy() for batch in batches for mel, length in zip(*batch[:2], strict=True)
    ]


def count(rows, wanted):
    return sum(np.array_equal(row, wanted) for row in rows)


def test_the_named_row_repeats_an_earlier_one(real):
    finding, epochs, (mel, length, _) = named_row(cases.repeated_rows, real)
    assert count(rows_of(epochs[""][0][: finding.batch]), mel[:length]) == 1


def test_the_named_row_is_in_both_splits(real):
    finding, epochs, (mel, length, _) = named_row(cases.duplicate, real)
    held, trained = (rows_of(epochs[name][0]) for name in ("valid", "train"))
    assert count(held, mel[:length]) == 1
    assert finding.value == sum(count(trained, row) for row in held)


def test_the_named_row_of_validation_does_not_come_again(real):
    _, epochs, (mel, length, _) = named_row(cases.unstable_validation, real)
    assert count(rows_of(epochs["valid"][1]), mel[:length]) == 0


def test_the_named_row_has_the_masked_bands_of_the_batch_before(real):
    finding, epochs, (mel, length, _) = named_row(cases.frozen_augmentation, real)
    other = epochs[""][0][finding.batch - 1][0][finding.row].numpy()
    bands = ~mel[:length].any(axis=0)
    assert bands.any() and np.array_equal(bands, ~other.any(axis=0))


def test_the_named_row_has_another_label_in_the_next_epoch(real):
    _, epochs, (mel, length, label) = named_row(cases.label_mismatch, real)
    (later,) = (
        int(y)
        for batch in epochs[""][1]
        for x, n, y in zip(*batch.values(), strict=True)
        if np.array_equal(x[:n], mel[:length])
    )
    assert later != label


@pytest.mark.parametrize(
    ("case", "holds"),
    [
        (
            cases.non_finite,
            lambda f, mel, *_: np.isinf(mel[f.frame, f.dimension]) and f.frame == 17,
        ),
        (cases.mask_mismatch, lambda f, mel, mask, _: mask.all() and not mel[-1].any()),
        (
            cases.mask_mismatch__wide,
            lambda f, mel, mask, _: mask.sum() == mel.any(axis=1).sum() + 1,
        ),
        (cases.mask_mismatch__samples, lambda f, mel, length, _: length > len(mel)),
        (cases.padding_as_class, lambda f, mel, labels: not mel[-1].any() and labels[-1] == 0),
        (cases.padding_in_statistics, lambda f, mel, length, _: length < 0.8 * len(mel)),
        (cases.odd_level, lambda f, wave, _: np.abs(wave).max() < 1e-4),
        (cases.odd_level__some, lambda f, mel, length, _: mel[:length].mean() < -110),
        (cases.truncation, lambda f, mel, _: mel[:, -1].any()),
        (cases.label_mismatch__sorted, lambda f, _, length, labels: (labels >= 0).sum() != length),
        (cases.padding, lambda f, mel, length: length < 0.3 * len(mel)),
        (cases.label_lag, lambda f, *_: abs(f.value - 25) <= 5),
    ],
)
def test_the_named_row_has_the_fault(real, case, holds):
    finding, _, row = named_row(case, real)
    assert holds(finding, *row)


def test_labels_that_fit_other_rows_are_found_in_one_epoch(demo):
    def batches(bug):
        rng = np.random.default_rng(0)
        chunks = [
            (r.features.values[t : t + 300], r.frame_labels[t : t + 300])
            for r in demo
            for t in range(0, 301, 50)
        ]
        for rows in np.split(rng.permutation(56), 7):
            mel, labels = (np.stack([chunks[i][k] for i in rows]) for k in (0, 1))
            yield mel, labels[rng.permutation(8)] if bug else labels

    assert [f.kind for f in serious(dv.check(batches(True)))] == ["label_mismatch"]
    assert not serious(dv.check(batches(False)))


def test_what_our_own_transform_or_augment_does_is_audited(demo):
    def frozen(batch, rng):
        batch["inputs"][3, 7] = np.nan

    def all_ones(batch):
        return batch | {"mask": np.ones_like(batch["mask"])}

    examples = dv.Examples.synthetic(60, (20, 90), 4, 3)
    (found,) = dv.check(dv.ContextBatches(demo, [-1, 0], augment=frozen))
    assert (found.kind, found.batch, found.row) == ("non_finite", 0, 3)
    assert [f.kind for f in dv.check(dv.SequenceBatches(examples, transform=all_ones))] == [
        "mask_mismatch"
    ]
    batches = dv.ContextBatches(demo, [0], shuffle=True, augment=lambda batch, rng: batch)
    assert not dv.check(batches) and "epoch 0)" in repr(batches)

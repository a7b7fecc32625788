"""Ordinary PyTorch loaders over real speech, each healthy or with one bug planted."""

import functools
import itertools
import warnings

import numpy as np
from makers import needs

import dataviz as dv

torch = needs("torch")
torch.set_num_threads(1)
data = torch.utils.data
pad = functools.partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)


@functools.cache
def recordings(real):
    with warnings.catch_warnings(action="ignore"):
        corpus = dv.read_corpus(
            real / "meetings", features=functools.partial(dv.features.log_mel, bands=64)
        )
    return [r for r in corpus if r.frame_labels is not None]


def utterances(real, seed, least=100, most=300):
    """Cut the meetings into pieces, each with its samples, bands, speech labels and meeting."""
    rng, pieces = np.random.default_rng(seed), []
    for number, recording in enumerate(recordings(real)):
        mel, samples, start = recording.features.values, recording.audio.samples, 0
        while (stop := start + int(rng.integers(least, most + 1))) <= len(mel):
            pieces.append(
                {
                    "wave": torch.tensor(samples[160 * start : 160 * stop]),
                    "mel": torch.tensor(mel[start:stop]),
                    "speech": torch.tensor(recording.frame_labels[start:stop] > 0).long(),
                    "meeting": number % 4,
                }
            )
            start = stop
    return pieces


def collate(items):
    lengths = torch.tensor([len(item["mel"]) for item in items])
    mel = pad([item["mel"] for item in items])
    return mel, lengths, pad([item["speech"] for item in items], padding_value=-100)


def collate_clips(items):
    mel, lengths, _ = collate(items)
    return {"mel": mel, "lengths": lengths, "label": torch.tensor([x["meeting"] for x in items])}


def collate_sound(items):
    lengths = torch.tensor([len(item["wave"]) for item in items])
    return {"audio": pad([item["wave"] for item in items]), "lengths": lengths}


def spec_augment(item, rng, copy=True):
    mel = item["mel"].clone() if copy else item["mel"]
    band, step = rng.integers(0, 54), rng.integers(0, len(mel) - 20)
    mel[:, band : band + rng.integers(1, 10)] = 0
    mel[step : step + rng.integers(2, 20)] = 0
    return item | {"mel": mel}


def fresh():
    return np.random.default_rng(int(torch.randint(2**31, ())))


class Items(data.Dataset):
    def __init__(self, items, change=lambda item: item):
        self.items, self.change = items, change

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.change(self.items[index])


class Stream(data.IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


def loader(items, change=lambda item: item, collate=collate, **options):
    options = {"batch_size": 8, "shuffle": "sampler" not in options} | options
    return data.DataLoader(Items(items, change), collate_fn=collate, **options)


def streamed(make, collate=collate, **options):
    return data.DataLoader(Stream(make), batch_size=8, collate_fn=collate, **options)


def shuffled(items, rng):
    return [items[i] for i in rng.permutation(len(items))]


def parts(items, seed):
    items = shuffled(items, np.random.default_rng(seed))
    return items[:75], items[75:]


# Each case takes the utterances, whether to plant its bug, and a seed. It returns what to check.


def repeated_rows(items, bug, seed):
    def make():
        worker = data.get_worker_info()
        return items if bug else items[worker.id :: worker.num_workers]

    return streamed(make, num_workers=2)


def repeated_rows__ranks(items, bug, seed):
    ranks = []
    for rank in range(4):
        sampler = data.DistributedSampler(items[:89], 4, rank, seed=seed, drop_last=not bug)
        ranks.append(dv.watch(loader(items[:89], sampler=sampler)))
        list(ranks[-1])
    return functools.reduce(lambda one, other: one.merge(other.record), ranks)


def dropped_rows(items, bug, seed):
    train, valid = parts(items, seed)
    return {
        "train": loader(train, drop_last=True),
        "valid": loader(valid[:19], shuffle=False, drop_last=bug),
    }


def dropped_rows__always(items, bug, seed):
    return loader(items[:85], shuffle=not bug, drop_last=True)


def same_order(items, bug, seed):
    sampler = data.DistributedSampler(items, 1, 0, seed=seed)
    watched = dv.watch(loader(items, lambda x: spec_augment(x, fresh()), sampler=sampler))
    for epoch in range(2):
        watched.sampler.set_epoch(0 if bug else epoch)
        list(watched)
    return watched


def frozen_augmentation(items, bug, seed):
    shared = np.random.default_rng(seed)  # each worker gets a copy
    return loader(items, lambda x: spec_augment(x, shared if bug else fresh()), num_workers=2)


def frozen_augmentation__cache(items, bug, seed):
    if bug:
        return loader([spec_augment(item, fresh()) for item in items])
    return loader(items, lambda item: spec_augment(item, fresh()))


def reused_buffer(items, bug, seed):
    def make():
        buffer, order = torch.zeros(8, 100, 64), shuffled(items, fresh())
        for start in range(0, 88, 8):
            buffer[:] = torch.stack([item["mel"][:100] for item in order[start : start + 8]])
            yield buffer if bug else buffer.clone()

    return data.DataLoader(Stream(make), batch_size=None)


def drifting_rows(items, bug, seed):
    return loader(items, lambda item: spec_augment(item, fresh(), copy=not bug))


def drifting_rows__gain(items, bug, seed):
    def louder(item):
        gain = fresh().uniform(2, 4)
        return item | {"mel": item["mel"].add_(gain) if bug else item["mel"] + gain}

    return loader(items, louder)


def with_mask(items, lengths_of):
    def masked(batch):
        mel, lengths, labels = collate(batch)
        mask = torch.arange(mel.shape[1]) < lengths_of(lengths)[:, None]
        return {"inputs": mel, "attention_mask": mask.long(), "labels": labels}

    return loader(items, collate=masked)


def mask_mismatch(items, bug, seed):
    return with_mask(items, lambda lengths: lengths + 999 * bug)


def mask_mismatch__wide(items, bug, seed):
    return with_mask(items, lambda lengths: lengths + bug)


def mask_mismatch__longest(items, bug, seed):
    def wrong(batch):
        mel, lengths, labels = collate(batch)
        return mel, torch.full_like(lengths, mel.shape[1]) if bug else lengths, labels

    return loader(items, collate=wrong)


def mask_mismatch__samples(items, bug, seed):
    def wrong(batch):
        mel, lengths, labels = collate(batch)
        return mel, lengths * 160 if bug else lengths, labels

    return loader(items, collate=wrong)


def padding_as_class(items, bug, seed):
    def unmasked(batch):
        mel, _, labels = collate(batch)
        return mel, labels.clamp(min=0) if bug else labels

    return loader(items, collate=unmasked)


def padding_in_statistics(items, bug, seed):
    def normalized(batch):
        mel, lengths, labels = collate(batch)
        for row, length in zip(mel, lengths, strict=True):
            part = row if bug else row[:length]
            part[:] = (part - part.mean(0)) / part.std(0)
        return mel, lengths, labels

    return loader(items, collate=normalized)


def odd_level(items, bug, seed):
    return loader(items, lambda x: x | {"wave": x["wave"] / (32768 if bug else 1)}, collate_sound)


def odd_level__some(items, bug, seed):
    def scaled(item):
        return item | {"mel": item["mel"] - 90.3 * bug * (item["meeting"] == 3)}

    return loader(items, scaled)


def poor_mixing(items, bug, seed):
    def make():
        rng, buffer = fresh(), []
        for item in sorted(items, key=lambda item: item["meeting"]):
            buffer.append(item)
            if len(buffer) == (10 if bug else 1000):
                yield buffer.pop(rng.integers(len(buffer)))
        yield from shuffled(buffer, rng)

    return streamed(make, collate_clips)


def label_mismatch(items, bug, seed):
    def apart(batch):
        made = collate_clips(batch)
        return made | {"label": made["label"][torch.randperm(len(batch))]} if bug else made

    return loader(items, collate=apart)


def label_mismatch__sorted(items, bug, seed):
    def by_length(batch):
        mel, lengths, labels = collate(batch)
        order = lengths.argsort(descending=True)
        return mel[order], lengths[order], labels if bug else labels[order]

    return loader(items, lambda item: spec_augment(item, fresh()), by_length)


def unstable_validation(items, bug, seed):
    train, valid = parts(items, seed)

    def augment(item):
        return spec_augment(item, fresh())

    return {
        "train": loader(train, augment),
        "valid": loader(valid, augment if bug else lambda x: x, shuffle=False),
    }


def duplicate(items, bug, seed):
    train, valid = parts(items, seed)[0], parts(items, seed + bug)[1]
    return {"train": loader(train), "valid": loader(valid, shuffle=False)}


def truncation(items, bug, seed):
    def cut(batch):
        width = 220 if bug else 320
        mel = torch.zeros(len(batch), 64, width)
        for row, item in zip(mel, batch, strict=True):
            row[:, : len(item["mel"])] = item["mel"].T[:, :width]
        tokens = [(item["mel"][::20, 9] * 97 % 50000).long() for item in batch]
        return {"input_features": mel, "labels": pad(tokens, padding_value=-100)}

    return loader(items, collate=cut)


def label_lag(items, bug, seed):
    wholes = []
    for _, group in itertools.groupby(items, lambda item: item["meeting"]):
        mel, speech = (
            torch.cat(x) for x in zip(*((x["mel"], x["speech"]) for x in group), strict=True)
        )
        speech = speech.roll(25 * bug)
        wholes += [
            {"mel": x, "speech": y} for x, y in zip(mel.chunk(3), speech.chunk(3), strict=True)
        ]
    return loader(wholes, batch_size=4)


def non_finite(items, bug, seed):
    items[40]["mel"][17, 3] = -np.inf if bug else -100
    return loader(items)


def constant_dimension(items, bug, seed):
    return loader(
        items,
        lambda x: x | {"mel": x["mel"].index_fill(1, torch.tensor([5]), -100) if bug else x["mel"]},
    )


def class_imbalance(items, bug, seed):
    for number, item in enumerate(items):
        item["meeting"] = 4 if number == 7 else 0 if bug else item["meeting"]
    return loader(items, collate=collate_clips)


def padding(items, bug, seed):
    def wide(batch):
        mel, lengths, _ = collate(batch)
        return torch.nn.functional.pad(
            mel, (0, 0, 0, (1000 if bug else 320) - mel.shape[1])
        ), lengths

    return loader(items, collate=wide)


def split_shift(items, bug, seed):
    train, valid = parts(items, seed)
    return {
        "train": loader(train),
        "valid": loader(valid, lambda x: x | {"mel": x["mel"] + 40 * bug}, shuffle=False),
    }


def bucketed_with_silent_rows(items, seed):
    for item in items[:6]:
        item["mel"][:] = -100
    order = np.argsort([len(item["mel"]) for item in items])
    buckets = shuffled(np.array_split(order, 13), np.random.default_rng(seed))
    return data.DataLoader(
        items, batch_sampler=[b.tolist() for b in buckets], collate_fn=collate_clips
    )


def with_replacement_and_random_crops(items, seed):
    def crop(item):
        start = int(fresh().integers(len(item["mel"]) - 99))
        return item["mel"][start : start + 100], item["speech"][start : start + 100]

    return loader(items, crop, None, sampler=data.RandomSampler(items, replacement=True))


def sound_with_noise_and_silence(items, seed):
    items[0]["wave"][:] = 0
    items[1]["wave"] = 1e-6 * torch.randn(20000)
    return loader(items, lambda x: x | {"wave": x["wave"] * fresh().uniform(0.2, 2)}, collate_sound)


def one_gain_and_one_mask_for_a_batch(items, seed):
    def augmented(batch):
        mel, lengths, labels = collate(batch)
        band = int(fresh().integers(50))
        mel[..., band : band + 8] = 0
        return mel * fresh().uniform(0.8, 1.2), lengths, labels

    return loader(items, collate=augmented, batch_size=16)


def sound_with_a_label_every_320_samples(items, seed):
    def labelled(batch):
        labels = [item["speech"][::2][:-1] for item in batch]
        return collate_sound(batch) | {"labels": pad(labels, padding_value=-100)}

    return loader(items[:32], collate=labelled)


def power_spectra_split_at_random(items, seed):
    train, valid = parts([item | {"mel": 10 ** (item["mel"] / 10)} for item in items], seed)
    return {"train": loader(train[:32]), "valid": loader(valid, shuffle=False)}


def repeated_rows__one_rank(items, bug, seed):
    ranks = [
        dv.watch(
            loader(items[:90], sampler=data.DistributedSampler(items[:90], 2, 0 if bug else rank))
        )
        for rank in range(2)
    ]
    for rank in ranks:
        list(rank)
    return ranks[0].merge(ranks[1])


def floored_and_normalized(items, seed):
    for item in items:
        item["mel"] = item["mel"].clamp(min=-75)
    every = torch.cat([item["mel"] for item in items])
    for item in items:
        own = item["mel"] if seed % 2 else every
        item["mel"] = (item["mel"] - own.mean(0)) / (own.std(0) + 1e-5)
    return loader(items, collate=collate_clips)


def padding_in_statistics__variance(items, bug, seed):
    def normalized(batch):
        mel, lengths, labels = collate(batch)
        for row, length in zip(mel, lengths, strict=True):
            mean = row[:length].mean(0)
            spread = ((row if bug else row[:length]) - mean).square().sum(0) / length
            row[:length] = (row[:length] - mean) / spread.sqrt()
        return mel, lengths, labels

    return loader(items, collate=normalized)


BUGS = [
    padding_in_statistics__variance,
    repeated_rows__one_rank,
    repeated_rows,
    repeated_rows__ranks,
    dropped_rows,
    dropped_rows__always,
    same_order,
    frozen_augmentation,
    frozen_augmentation__cache,
    reused_buffer,
    drifting_rows,
    drifting_rows__gain,
    mask_mismatch,
    mask_mismatch__wide,
    mask_mismatch__longest,
    mask_mismatch__samples,
    padding_as_class,
    padding_in_statistics,
    odd_level,
    odd_level__some,
    poor_mixing,
    label_mismatch,
    label_mismatch__sorted,
    unstable_validation,
    duplicate,
    truncation,
    label_lag,
    non_finite,
    constant_dimension,
    class_imbalance,
    padding,
    split_shift,
]
HEALTHY = [
    floored_and_normalized,
    sound_with_a_label_every_320_samples,
    power_spectra_split_at_random,
    bucketed_with_silent_rows,
    with_replacement_and_random_crops,
    sound_with_noise_and_silence,
    one_gain_and_one_mask_for_a_batch,
]

"""The first stage of a Q-network: from a row of `Inputs` to features, through convolutions or the user's extractor."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.trainers.deep.inputs import Inputs, Part, has_image, is_image
from pentathlon.trainers.deep.layers import Batch, Standardiser, joined
from pentathlon.trainers.deep.settings import QSettings

import torch  # isort: skip  (after the layers' module, which explains a missing extra)
from torch import Tensor, nn  # isort: skip

_PATCHES, _CHANNELS = 14, (16, 32)


def _plane(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """An image's shape as channels before, height, width and channels after. Stacked frames count as channels."""
    axis = max(range(len(shape) - 1), key=lambda axis: shape[axis] * shape[axis + 1])
    return math.prod(shape[:axis]), shape[axis], shape[axis + 1], math.prod(shape[axis + 2 :])


def _channels_last(part: Part, values: Tensor) -> Tensor:
    before, height, width, after = _plane(part.space.shape)
    return values.reshape(-1, before, height, width, after).permute(0, 2, 3, 1, 4).flatten(3)


class Features(nn.Module):
    """Maps rows of `inputs` to `size` features, without learning anything."""

    takes_arrays = True
    """Whether it takes a NumPy array as well as a tensor."""

    def __init__(self, inputs: Inputs, size: int) -> None:
        super().__init__()
        self.inputs, self.size = inputs, size

    def __call__(self, rows: Batch) -> Batch:
        return rows

    def fit(self, rows: Tensor) -> None:
        """Take a sample of `rows` into the statistics that standardise the inputs."""

    def _floats(self, rows: Batch) -> Batch:
        if not self.inputs.n_bytes:
            return rows
        tail = rows[..., self.inputs.size - 4 * self.inputs.n_floats :]
        if isinstance(rows, np.ndarray):
            return tail.view(np.float32)
        return tail.view(torch.float32) if self.inputs.n_floats else tail.float()

    def _values(self, part: Part, rows: Tensor) -> Tensor:
        return (rows if part.in_bytes else self._floats(rows))[..., part.target].float()


class Flat(Features):
    """All the numbers side by side, but for the parts that are `left_out`. Those of a Box may be standardised."""

    def __init__(self, inputs: Inputs, standardise: bool, left_out: tuple[Part, ...] = ()) -> None:
        self._n_bytes = 0 if left_out else inputs.n_bytes
        self._first = max((part.target.stop for part in left_out if not part.in_bytes), default=0)
        super().__init__(inputs, self._n_bytes + inputs.n_floats - self._first)
        self.standardiser = None
        boxes = [part for part in inputs.parts[len(left_out) :] if isinstance(part.space, spaces.Box)]
        if standardise and boxes:
            chosen = np.zeros(self.size, np.bool_)
            for part in boxes:
                chosen[0 if part.in_bytes else self._n_bytes :][
                    part.target.start - self._first : part.target.stop - self._first
                ] = True
            self.standardiser = Standardiser(chosen)

    def _numbers(self, rows: Batch) -> Batch:
        floats = self._floats(rows)[..., self._first :] if self._first or self.inputs.n_bytes else rows
        return joined(rows[..., : self._n_bytes], floats) if self._n_bytes else floats

    def __call__(self, rows: Batch) -> Batch:
        standardiser = self.standardiser
        return self._numbers(rows) if standardiser is None else standardiser(self._numbers(rows))

    def fit(self, rows: Tensor) -> None:
        if self.standardiser is not None:
            self.standardiser.fit(self._numbers(rows))


class _Convolutions(nn.Module):
    """Two small layers, sized for a CPU: the first reduces any image to at most 14 × 14 patches."""

    def __init__(self, part: Part) -> None:
        super().__init__()
        before, *sides, after = _plane(part.space.shape)
        strides: Any = tuple(-(-side // _PATCHES) for side in sides)
        kernels: Any = tuple(max(stride, 3) for stride in strides)
        padding: Any = tuple(
            -(-(-side % stride + kernel - stride) // 2)
            for side, stride, kernel in zip(sides, strides, kernels, strict=True)
        )
        self.part, self.standardiser = part, Standardiser(np.ones(before * after, np.bool_))
        self.first = nn.Conv2d(before * after, _CHANNELS[0], kernels, strides, padding)
        self.second = nn.Conv2d(*_CHANNELS, 3, stride=2, padding=int(min(sides) < _PATCHES))
        self.size = self(torch.zeros(part.space.shape).flatten()[None]).shape[1]

    def forward(self, values: Tensor) -> Tensor:
        images = self.standardiser(_channels_last(self.part, values))
        maps = self.second(self.first(images.permute(0, 3, 1, 2)).relu_()).relu_()
        return maps.permute(0, 2, 3, 1).reshape(*values.shape[:-1], -1)  # type: ignore[no-any-return]


class Convolutional(Features):
    """Convolutions over each image, whose channels are always standardised, beside the other numbers."""

    takes_arrays = False

    def __init__(self, inputs: Inputs, standardise: bool) -> None:
        images = tuple(part for part in inputs.parts if is_image(part.space))
        stacks, rest = [_Convolutions(part) for part in images], Flat(inputs, standardise, images)
        super().__init__(inputs, sum(stack.size for stack in stacks) + rest.size)
        self.stacks: Any = nn.ModuleList(stacks)
        self.rest = rest

    def __call__(self, rows: Tensor) -> Batch:
        seen = [stack(self._values(stack.part, rows)) for stack in self.stacks]
        return joined(*seen, self.rest(rows)) if self.rest.size else joined(*seen)

    def fit(self, rows: Tensor) -> None:
        self.rest.fit(rows)
        for stack in self.stacks:
            stack.standardiser.fit(_channels_last(stack.part, self._values(stack.part, rows[:: 1 + len(rows) // 8])))


class Extracted(Features):
    """The user's features extractor. It sees what Stable-Baselines3 would show it."""

    takes_arrays = False

    def __init__(self, inputs: Inputs, kind: Any, arguments: dict[str, Any]) -> None:
        shown = {self._key(part): self._shown_space(part) for part in inputs.parts}
        self._is_whole = inputs.parts[0].space is inputs.space
        extractor = kind(next(iter(shown.values())) if self._is_whole else spaces.Dict(shown), **arguments)
        if not isinstance(extractor, nn.Module) or not hasattr(extractor, "features_dim"):
            raise ValueError("features_extractor_class must be a PyTorch module with the attribute features_dim")
        width: Any = extractor.features_dim
        super().__init__(inputs, width + inputs.n_floats - inputs.first_action)
        self.extractor = extractor

    @staticmethod
    def _key(part: Part) -> str:
        return "/".join(map(str, part.path))

    @staticmethod
    def _is_picture(part: Part) -> bool:
        return part.in_bytes and len(part.space.shape) == 3 and bool((part.space.high == 255).all())

    def _shown_space(self, part: Part) -> Any:
        if not self._is_picture(part):
            return part.space
        before, height, width, after = _plane(part.space.shape)
        return spaces.Box(0, 255, (before * after, height, width), np.uint8)

    def _shown(self, part: Part, rows: Tensor) -> Tensor:
        values = self._values(part, rows)
        if self._is_picture(part):
            return _channels_last(part, values).permute(0, 3, 1, 2) / 255
        is_one_hot = isinstance(part.space, spaces.Discrete | spaces.MultiDiscrete)
        return values if is_one_hot else values.reshape(-1, *part.space.shape)

    def __call__(self, rows: Tensor) -> Batch:
        flat = rows.reshape(-1, rows.shape[-1])
        shown = {self._key(part): self._shown(part, flat) for part in self.inputs.parts}
        self.extractor.train(torch.is_grad_enabled())  # For its dropout and batch normalisation.
        features = self.extractor(next(iter(shown.values())) if self._is_whole else shown)
        return joined(features.reshape(*rows.shape[:-1], -1), self._floats(rows)[..., self.inputs.first_action :])


def features_for(inputs: Inputs, settings: QSettings) -> Features:
    """The first stage that `settings` ask for."""
    if settings.features_extractor_class is not None:
        return Extracted(inputs, settings.features_extractor_class, settings.features_extractor_kwargs)
    if settings.policy.startswith("Cnn") and not has_image(inputs.space):
        raise ValueError(
            f"{settings.policy} needs an image, but the observations are {inputs.space}: use an Mlp policy"
        )
    if inputs.encoder is not None:
        return Features(inputs, inputs.size)
    if has_image(inputs.space) and not settings.policy.startswith("Mlp"):
        return Convolutional(inputs, settings.normalize_inputs)
    return Flat(inputs, settings.normalize_inputs)

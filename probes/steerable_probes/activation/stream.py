"""Read a torch transformer's residual stream, and add to it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from steerable_probes.activation.vector import Residuals, SteeringVector
from steerable_probes.errors import ProbeError

BATCH = 16


class ResidualStream:
    """The outputs of a model's blocks, each shaped (batch, tokens, width).

    `blocks` defaults to the model's largest stack of them. Put the model in eval mode first.
    """

    def __init__(self, model: nn.Module, blocks: Iterable[nn.Module] | None = None) -> None:
        self.model = model
        self.blocks = list(_largest_stack(model) if blocks is None else blocks)

    def last_tokens(self, input_ids: Tensor, attention_mask: Tensor) -> Residuals:
        """Read texts at their last real token. They may be padded on either side."""
        # Padding goes to the right, where it cannot move the positions of real tokens.
        order = attention_mask.argsort(dim=1, descending=True, stable=True)
        ids, masks = input_ids.gather(1, order), attention_mask.gather(1, order)

        def read(hidden: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
            counted = attention_mask.to(hidden.device, torch.bool, copy=True)
            last = hidden[range(len(hidden)), counted.sum(dim=1) - 1]
            # Many models park attention on the first token, whose norm is dozens of times larger.
            counted[:, 0] = ~counted[:, 1:].any(dim=1)
            norms = hidden.norm(dim=-1).masked_fill(~counted, torch.nan)
            return last, norms.nanmedian(dim=1).values

        return self._record(read, ids, attention_mask=masks)

    def pooled_patches(self, pixels: Tensor, prefix: int = 1) -> Residuals:
        """Read images as the mean of their patches, which follow `prefix` other tokens."""

        def read(hidden: Tensor) -> tuple[Tensor, Tensor]:
            patches = hidden[:, prefix:]
            return patches.mean(dim=1), patches.norm(dim=-1).median(dim=1).values

        return self._record(read, pixels)

    @contextmanager
    def steer(self, *pushes: tuple[SteeringVector, float]) -> Iterator[None]:
        """Within the block, add α·norm·v to every token, for each (vector, α).

        The shift is the same at all positions, so it agrees with a key-value cache. It applies to
        every thread that runs this model.
        """
        with ExitStack() as hooks:
            for vector, alpha in pushes:
                if not 0 <= vector.layer < len(self.blocks):
                    raise ProbeError(f"the model has no layer {vector.layer}. Fit a vector to it.")
                add = partial(_add, torch.tensor(vector.shift(alpha)))
                hooks.enter_context(self.blocks[vector.layer].register_forward_hook(add))
            yield

    def _record(self, read: Callable[..., Any], inputs: Tensor, **options: Tensor) -> Residuals:
        """Run the model in batches. `read` gets a block's output, and the batch's options."""
        batches, layers = [], []

        def keep(block: nn.Module, arguments: Any, output: Any) -> None:
            # In float32, since a sum of squares overflows in half precision.
            layers.append([part.cpu().numpy() for part in read(_hidden(output).float(), **given)])

        with torch.no_grad(), ExitStack() as hooks:
            for block in self.blocks:
                hooks.enter_context(block.register_forward_hook(keep))
            for start in range(0, len(inputs), BATCH):
                given = {name: each[start : start + BATCH] for name, each in options.items()}
                self.model(inputs[start : start + BATCH], **given)
                if len(layers) != len(self.blocks):
                    raise ProbeError("each block must run once in a pass. Name them with blocks=.")
                batches.append([np.stack(parts, axis=1) for parts in zip(*layers, strict=True)])
                layers.clear()
        return Residuals(*map(np.concatenate, zip(*batches, strict=True)))


def _largest_stack(model: nn.Module) -> Iterable[nn.Module]:
    stacks = [
        module
        for module in model.modules()
        if isinstance(module, nn.ModuleList)
        or (isinstance(module, nn.Sequential) and len(set(map(type, module))) == 1)
    ]
    if not stacks:
        raise ProbeError("cannot find the model's blocks. Name them with blocks=.")
    return max(stacks, key=lambda stack: sum(p.numel() for p in stack.parameters()))


def _hidden(output: Any) -> Tensor:
    hidden: Tensor = output if isinstance(output, Tensor) else output[0]
    return hidden


def _add(shift: Tensor, block: nn.Module, arguments: Any, output: Any) -> Any:
    hidden = _hidden(output)
    if hidden.shape[-1] != len(shift):
        raise ProbeError(
            f"the vector has {len(shift)} numbers, and the model's tokens {hidden.shape[-1]}."
            " Fit a vector to this model."
        )
    moved = hidden + shift.to(hidden)
    return moved if isinstance(output, Tensor) else (moved, *output[1:])

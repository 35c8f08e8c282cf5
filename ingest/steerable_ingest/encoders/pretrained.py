"""Load pretrained weights, from the Hugging Face cache or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from steerable_ingest.errors import IngestError


def load_timm(name: str) -> Any:
    import timm

    with _explained(name):
        return timm.create_model(name.removeprefix("timm:"), pretrained=True).requires_grad_(False)


def load_clip(name: str) -> tuple[Any, Any]:
    """Return the model and its tokenizer."""
    import open_clip

    architecture, weights = name.removeprefix("open_clip:"), None
    if not architecture.startswith(("local-dir:", "hf-hub:")):
        architecture, _, weights = architecture.partition("/")
    with _explained(name):
        model = open_clip.create_model(architecture, pretrained=weights, require_pretrained=True)
        return model.eval().requires_grad_(False), open_clip.get_tokenizer(architecture)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the network and both libraries each have their own
        cause = str(error).partition("\n")[0][:200]
        raise IngestError(
            f"cannot load the model {name} ({cause}). Check its name. To work offline, run this"
            " once with access to huggingface.co and keep the cache (HF_HOME, by default"
            " ~/.cache/huggingface), or give --encoder a folder that holds the model."
        ) from error

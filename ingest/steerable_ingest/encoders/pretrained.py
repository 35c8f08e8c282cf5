"""Load pretrained weights, from the Hugging Face cache or a folder."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from steerable_ingest.errors import IngestError

_LARGEST_WEIGHT = 1e9  # random bytes are soon larger, or NaN
_LIBRARIES = ("timm", "open_clip", "huggingface_hub")


def load_timm(name: str) -> Any:
    import timm

    architecture = name.removeprefix("timm:")
    config_of: Any = timm.get_pretrained_cfg
    with _explained(name, lambda: config_of(architecture).hf_hub_id):
        return _sound(timm.create_model(architecture, pretrained=True))


def load_clip(name: str) -> tuple[Any, Any]:
    """Return the model and its tokenizer."""
    import open_clip

    architecture, weights = name.removeprefix("open_clip:"), None
    if not architecture.startswith(("local-dir:", "hf-hub:")):
        architecture, _, weights = architecture.partition("/")
    with _explained(name, lambda: open_clip.get_pretrained_cfg(architecture, weights)["hf_hub"]):
        model = open_clip.create_model(architecture, pretrained=weights, require_pretrained=True)
        return _sound(model.eval()), open_clip.get_tokenizer(architecture)


def _sound(model: Any) -> Any:
    """A file with garbled weights loads without complaint."""
    for weights in model.requires_grad_(False).parameters():
        if not weights.abs().le(_LARGEST_WEIGHT).all():
            raise ValueError("its weights are garbled")
    return model


@contextmanager
def _silenced() -> Iterator[None]:
    """Drop what the model libraries log in this thread: they also raise it, or it is chatter."""
    thread, known = threading.get_ident(), list(logging.root.manager.loggerDict)
    loggers = [logging.getLogger(name) for name in known if name.split(".")[0] in _LIBRARIES]

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with ExitStack() as filters:
        for logger in loggers:
            logger.addFilter(from_elsewhere)
            filters.callback(logger.removeFilter, from_elsewhere)
        yield


@contextmanager
def _explained(name: str, repository: Callable[[], str]) -> Iterator[None]:
    try:
        with _silenced():
            yield
    except Exception as error:  # the hub, the network and both libraries each have their own
        cause = str(error).partition("\n")[0].partition(". ")[0][:200]
        advice = "Check its name. To work offline, run this once with access to huggingface.co"
        with suppress(Exception):  # the library does not know the name
            command = f"hf download {repository().strip('/')} --force-download"
            advice = f'With access to huggingface.co, run "{command}"'
        raise IngestError(
            f"cannot load the model {name} ({cause}). {advice} and keep the cache (HF_HOME, by"
            " default ~/.cache/huggingface), or give --encoder a folder that holds the model."
        ) from error

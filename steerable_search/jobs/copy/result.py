"""What a copy did."""

from dataclasses import dataclass, field


@dataclass
class CopyResult:
    store: str
    catalog: str
    items: int = 0
    photos: int = 0
    embedded: int = 0  # photos that went through the new encoder
    from_thumbnails: int = 0  # those of them whose original is gone or has changed
    probes: list[str] = field(default_factory=list)
    left_behind: dict[str, str] = field(default_factory=dict)  # probes, each with the cause
    notes: list[str] = field(default_factory=list)  # the last two, as sentences

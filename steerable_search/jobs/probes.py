"""A catalog's probes, by name."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from steerable_search.errors import UsageError
from steerable_search.model.arguments import checked
from steerable_search.model.report import Prediction, ProbeReport
from steerable_search.model.version import TrainedProbe, Version
from steerable_search.storage.records import Records


class Probes(Mapping[str, TrainedProbe]):
    """The probes of the live version. An unknown name raises NotFoundError.

    Methods import the trainer when they run, so that a search never loads scikit-learn.
    """

    def __init__(self, records: Callable[[], Records]) -> None:
        self._records = records

    @checked
    def __getitem__(self, name: str) -> TrainedProbe:
        return self._live().probe(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._live().probes)

    def __len__(self) -> int:
        return len(self._live().probes)

    def predict(self, name: str, *, disagreements: bool = False) -> Iterator[Prediction]:
        """Yield what the probe reads in each item's photo, or only where it disputes the label."""
        from steerable_search.jobs.train.predictions import predict

        return predict(self._records(), self[name], disagreements)

    @checked
    def delete(self, name: str) -> None:
        """Switch to a version without the probe. `Catalog.rollback` brings it back."""
        from steerable_search.jobs.train.job import change_probes

        def without(base: Version) -> dict[str, TrainedProbe]:
            gone = base.probe(name).name
            return {each: probe for each, probe in base.probes.items() if each != gone}

        change_probes(self._records(), without)

    def export(self, name: str) -> bytes:
        """Return the probe as JSON, for `add` on a catalog with the same encoder."""
        from steerable_search.jobs.train.exchange import export_probe

        return export_probe(self._records().manifest, self[name])

    @checked
    def add(self, exported: str | os.PathLike[str] | bytes, name: str | None = None) -> ProbeReport:
        """Import a probe from a file or its content, under its own name or a new one."""
        from steerable_search.jobs.train.definition import checked_name
        from steerable_search.jobs.train.exchange import read_probe
        from steerable_search.jobs.train.job import change_probes

        source = exported if isinstance(exported, bytes) else Path(os.path.expanduser(exported))
        probe = read_probe(self._records().manifest, source)
        items = self._records().items.count()
        report = replace(probe.report, name=checked_name(name or probe.name), items=items)

        def with_probe(base: Version) -> dict[str, TrainedProbe]:
            if report.name in base.probes:
                raise UsageError(
                    f'the catalog already has a probe "{report.name}". Delete that one first, or'
                    " give this one another name with --name."
                )
            return {**base.probes, report.name: replace(probe, report=report)}

        change_probes(self._records(), with_probe)
        return report

    def _live(self) -> Version:
        records = self._records()
        return records.version(records.refresh().live)

"""import-linter finds cycles among siblings, but none that passes through a package's own file."""

import grimp


def test_no_module_imports_itself_by_any_path():
    graph = grimp.build_graph(
        "steerable_search", "steerable_ingest", "steerable_probes", cache_dir=None
    )
    imports = [
        (m, other) for m in graph.modules for other in graph.find_modules_directly_imported_by(m)
    ]
    assert len(imports) > 500
    assert [(module, other) for module, other in imports if graph.chain_exists(other, module)] == []

"""What some rows say about the machines and the code that they come from."""

import pandas as pd

FACTS = (
    *("device", "host_cpu", "cpu_threads", "driver", "throttling", "timing", "check"),
    *("version", "commit", "code_digest", "seed"),
)


def facts(rows: pd.DataFrame) -> dict[str, list[str]]:
    """The values of each of `FACTS`, and the versions of each library, among the rows that ran."""
    rows = rows[rows.status != "skipped"]
    found = {name: sorted(map(str, rows[name].dropna().unique())) for name in FACTS}
    for entry in sorted({e for text in rows.libraries.dropna().unique() for e in text.split(", ")}):
        library, _, version = entry.partition(" ")
        found.setdefault(library, []).append(version)
    return {name: values for name, values in found.items() if values}

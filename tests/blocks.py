"""Small datasets on the roads that large ones take."""

TINY = {
    "texpipe.spool.HELD_BYTES": 200,
    "texpipe.spool.BLOCK": 2,
    "texpipe.spool.RUN": 5,
    "texpipe.spool.FAN_IN": 3,
    "texpipe.datasets.manifest.RUN": 3,
    "texpipe.datasets.listing.BATCH": 4,
    "texpipe.datasets.sheets.BATCH": 2,
    "texpipe.datasets.masks.RUN": 3,
    "texpipe.datasets.levels.BATCH": 4,
    "texpipe.datasets.globs.BATCH": 4,
    "texpipe.datasets.annotations._SLICE": 4,
    "texpipe.datasets.archives.STRETCH": 2,
    "texpipe.store.parts.LEAST": 3,
    "texpipe.store.matching.BUCKET": 7,
    "texpipe.pipeline.scan.listing.DRIVER_MEMBERS": 1,
    "texpipe.pipeline.scan.comparing.DRIVER_PARTS": 2,
    "texpipe.pipeline.export.stored.BLOCK_ROWS": 5,
}


def make_tiny(monkeypatch):
    for name, value in TINY.items():
        monkeypatch.setattr(name, value)

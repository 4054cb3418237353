"""Which model an assay runs, as the trail has it. For programs that load no model."""

from device.store.store import Store
from models.records.assay import Assay
from models.records.details import DaemonStarted, ModelActivated, ModelFailed, ModelRemoved


def model_in_use(store: Store, assay: Assay) -> str | None:
    model_after: dict[int, str | None] = {0: None}  # by the sequence of the event that says so
    if (started := store.newest(DaemonStarted)) and assay in started.details.models:
        model_after[started.event.sequence] = started.details.models[assay]
    if activated := store.newest(ModelActivated, assay=assay):
        model_after[activated.event.sequence] = activated.details.model
    for ended in (store.newest(ModelFailed, assay=assay), store.newest(ModelRemoved, assay=assay)):
        if ended:
            model_after[ended.event.sequence] = ended.details.using
    return model_after[max(model_after)]
